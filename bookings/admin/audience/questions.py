"""The questions that buyers are asked."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest

from bookings.admin.edit_pages import MAX_NAMED, GuardedAdmin, VersionedForm
from bookings.models import Booking, Question
from bookings.models.questions import MAX_ANSWER

# A form with more is not filled in. Each is also a column of the export.
MAX_ASKED = 30


class QuestionForm(VersionedForm):
    class Meta:
        widgets = {"options": forms.Textarea({"rows": 4}), "productions": forms.CheckboxSelectMultiple}

    def clean(self) -> dict[str, Any]:
        data, stored = super().clean(), self.instance
        kind = data.get("kind", stored.kind)
        choices = Question(options=data.get("options", "")).choices
        if kind == Question.Kind.CHOICE and (len(choices) < 2 or max(map(len, choices)) > MAX_ANSWER):
            self.add_error(
                "options", f"Give two or more, one on each line, of up to {MAX_ANSWER} characters."
            )
        if kind != Question.Kind.CHOICE and choices:
            self.add_error("options", "Only a choice has options. Choose that kind, or empty this box.")
        others = Question.objects.exclude(id=stored.pk or 0)
        if kind == Question.Kind.NAME:
            data |= {"per_ticket": True} if "per_ticket" in self.fields else {}
            if others.filter(kind=kind).exists():
                self.add_error("kind", "Another question asks for the name. Add productions to that one.")
        if data.get("is_asked") and others.filter(is_asked=True).count() >= MAX_ASKED:
            self.add_error("is_asked", f"At most {MAX_ASKED} questions can be asked. Stop asking another.")
        return data


@admin.register(Question)
class QuestionAdmin(GuardedAdmin):
    form = QuestionForm
    fields = [
        *("label", "hint", "kind", "options", "per_ticket", "is_required", "at_door", "productions"),
        *("is_asked", "position"),
    ]
    list_display = ["label", "kind", "per_ticket", "is_required", "at_door", "is_asked"]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        """Its answers would no longer fit."""
        return ["kind", "per_ticket"] if obj and (obj.is_name or obj.answers.exists()) else []

    def used_by(self, row: Question) -> Any:
        return Booking.objects.filter(id__in=row.answers.values("booking")[:MAX_NAMED])
