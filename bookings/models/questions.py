"""What staff ask buyers, and what they answer."""

from django.db import models
from django.db.models import Q

from bookings.models.bookings import Booking, Line
from venues.models import Production

MAX_ANSWER = 300


class Question(models.Model):
    class Kind(models.TextChoices):
        TEXT = "text"
        CHOICE = "choice"
        YES_NO = "yes_no", "Yes or no"
        # Its answer is kept on the line, and printed on the ticket.
        NAME = "name", "The name on the ticket"

    label = models.CharField("question", max_length=150)
    hint = models.CharField(max_length=200, blank=True, help_text="Shown under the question.")
    kind = models.CharField("answer", max_length=8, choices=Kind, default=Kind.TEXT)
    options = models.TextField(max_length=3000, blank=True, help_text="For a choice: one on each line.")
    per_ticket = models.BooleanField(
        "ask for each ticket", default=False, help_text="Otherwise it is asked once for each order."
    )
    is_required = models.BooleanField("required", default=False, help_text="The box office may leave it out.")
    at_door = models.BooleanField("show the answer at the door", default=False)
    productions = models.ManyToManyField(
        Production, blank=True, related_name="+", help_text="Choose none to ask at every show."
    )
    is_asked = models.BooleanField("ask it", default=True, help_text="Untick to stop. Its answers are kept.")
    position = models.PositiveSmallIntegerField(default=0, help_text="Lower numbers are asked first.")
    version = models.PositiveIntegerField(default=1, editable=False)

    class Meta:
        ordering = ["position", "id"]

    def __str__(self) -> str:
        return self.label

    @property
    def is_name(self) -> bool:
        return self.kind == self.Kind.NAME

    @property
    def choices(self) -> list[str]:
        lines = (" ".join(line.split()) for line in self.options.splitlines())
        return list(dict.fromkeys(filter(None, lines)))


class Answer(models.Model):
    """One that is asked once for an order is kept with each of its bookings, and erased with that."""

    question = models.ForeignKey(Question, models.PROTECT, related_name="answers")
    booking = models.ForeignKey(Booking, models.PROTECT, related_name="answers", db_index=False)
    line = models.ForeignKey(Line, models.CASCADE, null=True, related_name="answers")
    # Personal data. Never empty: no answer is no row.
    text = models.CharField(max_length=MAX_ANSWER)

    class Meta:
        ordering = ["id"]
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(
                fields=["booking", "question"], condition=Q(line=None), name="one_answer_per_booking"
            ),
            models.UniqueConstraint(fields=["booking", "question", "line"], name="one_answer_per_ticket"),
        ]

    def __str__(self) -> str:
        is_yes_or_no = self.question.kind == Question.Kind.YES_NO
        return self.text.capitalize() if is_yes_or_no else self.text
