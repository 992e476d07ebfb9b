"""The accounts of the journal, and the codes that the organiser's own books have for them."""

from django.db import models


class Account(models.TextChoices):
    ONLINE = "online", "Payment provider"
    CASH = "cash", "Cash"
    TERMINAL = "terminal", "Card terminal"
    BY_HAND = "by_hand", "Online payments paid back by hand"
    TRANSFER = "transfer", "Bank"
    PREVIOUS = "previous", "Brought over from the previous system"
    PREVIOUS_BACK = "old_back", "Previous system's sales paid back by hand"
    AGENT = "agent", "Taken by agents"
    INVOICE = "invoice", "Owed to you on invoices"
    ADVANCE = "advance", "Advance sales"
    GIFT = "gift", "Gift cards and credit"
    OWED = "owed", "Refunds to hand back"
    TAX = "tax", "Tax"
    TICKETS = "tickets", "Tickets"
    FEES = "fees", "Booking fees"
    EXTRAS = "extras", "Extras"
    BY_AMOUNT = "by_amount", "Refunds by amount"
    DONATIONS = "donations", "Donations"
    MEMBERSHIPS = "memberships", "Memberships"
    GIVEN = "given", "Credit given away"
    LOST = "lost", "Money lost"


class AccountCode(models.Model):
    account = models.CharField(max_length=12, choices=Account, primary_key=True)
    code = models.CharField(max_length=30)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.code
