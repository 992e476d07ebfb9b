"""The account's books: what the API does to them, and what buyers, banks and staff do."""

import secrets
import threading
import time
from copy import deepcopy

from tests.stripe_standin.params import BadParameter, Refusal

MINIMUMS = {"eur": 50, "usd": 50, "gbp": 30, "jpy": 50, "huf": 17500}
STEPS = {"isk": 100, "ugx": 100, "kwd": 10, "bhd": 10, "jod": 10, "omr": 10, "tnd": 10}


class Account:
    def __init__(self):
        self.lock = threading.RLock()
        self.sessions, self.intents, self.refunds, self.disputes, self.events = {}, {}, {}, {}, {}
        # Events that the webhook has not been sent.
        self.unsent = []
        self.new_refund_status = "succeeded"
        self.new_refund_reason = "processing"
        # Some accounts have it on for every session that does not turn it off.
        self.managed_payments = False
        self.is_live = False
        self.page_size = 100
        self.url = ""

    def create_session(self, params):
        (item,) = params["line_items"]
        currency = item["price_data"]["currency"]
        amount = _amount(item["price_data"]["unit_amount"], currency) * int(item["quantity"])
        if amount < MINIMUMS.get(currency, 1):
            raise BadParameter("The total is too small.", code="amount_too_small")
        if not 30 * 60 <= int(params["expires_at"]) - time.time() <= 24 * 60 * 60:
            raise BadParameter("It must be 30 minutes to 24 hours away.", param="expires_at")
        if params.get("customer_email", "").endswith(".invalid"):
            message = f"Invalid email address: {params['customer_email']}"
            raise BadParameter(message, code="email_invalid", param="customer_email")
        if params.get("managed_payments", {}).get("enabled", str(self.managed_payments).lower()) == "true":
            message = "Managed Payments, which is enabled by default on your account, handles this parameter."
            raise BadParameter(message, param="adaptive_pricing")
        copied = ("client_reference_id", "customer_email", "success_url", "cancel_url", "metadata", "mode")
        prefix = "cs_live" if self.is_live else "cs_test"
        session = _add(self.sessions, prefix, "checkout.session", amount_total=amount, currency=currency)
        session["livemode"] = self.is_live
        session |= {name: params.get(name) for name in (*copied, "allowed_payment_method_types")}
        session |= {"status": "open", "payment_status": "unpaid", "payment_intent": None}
        session |= {"expires_at": int(params["expires_at"]), "url": f"{self.url}/pay/{session['id']}"}
        return session

    def retrieve_session(self, params, ref):
        session = deepcopy(_get(self.sessions, ref))
        expand = params.get("expand", [])
        if set(expand) - {"payment_intent", "payment_intent.latest_charge"}:
            raise BadParameter("This property cannot be expanded.", param="expand")
        if expand and session["payment_intent"]:
            intent = session["payment_intent"] = deepcopy(self.intents[session["payment_intent"]])
            if "payment_intent.latest_charge" not in expand:
                intent["latest_charge"] = intent["latest_charge"]["id"]
        return session

    def expire_session(self, params, ref):
        session = self._still_open(ref)
        session |= {"status": "expired", "url": None}
        self.emit("checkout.session.expired", session)
        return session

    def create_refund(self, params):
        intent = _get(self.intents, params["payment_intent"])
        if intent["status"] != "succeeded":
            raise Refusal("There is no successful charge to refund.")
        disputes = [
            each["status"] for each in self.disputes.values() if each["payment_intent"] == intent["id"]
        ]
        if {"needs_response", "under_review", "lost"}.intersection(disputes):
            raise Refusal("The charge is disputed.", code="charge_disputed")
        amount = _amount(params["amount"], intent["currency"])
        if amount > (left := intent["amount"] - sum(self.refunded(intent["id"]))):
            raise Refusal(
                "More than is left.", code="amount_too_large" if left else "charge_already_refunded"
            )
        refund = _add(self.refunds, "re", "refund", amount=amount, currency=intent["currency"])
        refund |= {"payment_intent": intent["id"], "status": self.new_refund_status}
        if refund["status"] == "pending":
            refund["pending_reason"] = self.new_refund_reason
        refund["metadata"] = params.get("metadata", {})
        self.emit("refund.created", refund)
        self.emit("charge.refunded", intent["latest_charge"])
        return refund

    def list(self, table, params):
        rows = list(reversed(table.values()))
        if after := params.get("starting_after"):
            rows = rows[rows.index(_get(table, after)) + 1 :]
        rows = [row for row in rows if row["created"] >= int(params.get("created", {}).get("gte", 0))]
        if "payment_intent" in params:
            _get(self.intents, params["payment_intent"])
            rows = [row for row in rows if row["payment_intent"] == params["payment_intent"]]
        if "types" in params:
            rows = [row for row in rows if row["type"] in params["types"]]
        if not 1 <= (limit := int(params.get("limit", 10))) <= 100:
            raise BadParameter("The limit must be from 1 to 100.", param="limit")
        limit = min(limit, self.page_size)
        return {"object": "list", "data": rows[:limit], "has_more": len(rows) > limit, "url": "/v1/list"}

    def pay(self, ref, *, card="4242", slow=False):
        """The buyer pays. A `slow` method leaves the result to `finish_slow_payment`."""
        with self.lock:
            session = self._still_open(ref)
            intent = _add(self.intents, "pi", "payment_intent", amount=session["amount_total"])
            details = (
                {"type": "sepa_debit"} if slow else {"type": "card", "card": {"fingerprint": f"fp{card}"}}
            )
            charge = _add({}, "ch", "charge", payment_intent=intent["id"], payment_method_details=details)
            intent |= {"currency": session["currency"], "latest_charge": charge}
            intent["status"] = "processing" if slow else "succeeded"
            session |= {"status": "complete", "payment_intent": intent["id"], "url": None}
            session["payment_status"] = "unpaid" if slow else "paid"
            self.emit("checkout.session.completed", session)

    def decline(self, ref):
        """The card is declined, and the page stays open for another."""
        session = self._still_open(ref)
        intent = _add(self.intents, "pi", "payment_intent", status="requires_payment_method")
        intent["latest_charge"] = _add({}, "ch", "charge", payment_intent=intent["id"], status="failed")
        session["payment_intent"] = intent["id"]
        self.emit("payment_intent.payment_failed", intent)

    def finish_slow_payment(self, ref, *, paid):
        session = self.sessions[ref]
        self.intents[session["payment_intent"]]["status"] = "succeeded" if paid else "requires_payment_method"
        session["payment_status"] = "paid" if paid else "unpaid"
        self.emit(f"checkout.session.async_payment_{'succeeded' if paid else 'failed'}", session)

    def refund_in_dashboard(self, intent, amount):
        return self.create_refund({"payment_intent": intent, "amount": amount})

    def finish_refund(self, ref, status):
        self.refunds[ref] |= {"status": status, "pending_reason": None}
        if status == "failed":
            self.refunds[ref]["failure_reason"] = "expired_or_canceled_card"
        self.emit("refund.failed" if status == "failed" else "refund.updated", self.refunds[ref])

    def dispute(self, intent, amount=None, status="needs_response"):
        dispute = _add(self.disputes, "dp", "dispute", payment_intent=intent, status=status)
        dispute |= {
            "amount": amount or self.intents[intent]["amount"],
            "currency": self.intents[intent]["currency"],
        }
        self.emit("charge.dispute.created", dispute)
        return dispute

    def close_dispute(self, dispute, status):
        dispute["status"] = status
        self.emit("charge.dispute.closed", dispute)

    def forget_all(self):
        """What a key of another mode or account sees: none of what was made so far."""
        for table in (self.sessions, self.intents, self.refunds, self.disputes, self.events):
            table.clear()

    def emit(self, kind, subject):
        self.unsent.append(_add(self.events, "evt", "event", type=kind, data={"object": deepcopy(subject)}))

    def charged(self):
        return [intent["amount"] for intent in self.intents.values() if intent["status"] == "succeeded"]

    def refunded(self, intent=None):
        live = [refund for refund in self.refunds.values() if refund["status"] not in ("failed", "canceled")]
        return [refund["amount"] for refund in live if intent in (None, refund["payment_intent"])]

    def _still_open(self, ref):
        session = _get(self.sessions, ref)
        if session["status"] != "open":
            raise Refusal("Only a session that is open can be changed.")
        return session


def _add(table, prefix, kind, **values):
    ref = f"{prefix}_{secrets.token_hex(12)}"
    table[ref] = {"id": ref, "object": kind, "created": int(time.time()), "livemode": False, **values}
    return table[ref]


def _get(table, ref):
    if ref not in table:
        raise Refusal(f"No such object: {ref}", status=404, code="resource_missing")
    return table[ref]


def _amount(value, currency):
    if not str(value).isdigit() or not int(value) or int(value) % STEPS.get(currency, 1):
        raise BadParameter(f"Invalid amount: {value}", param="amount")
    return int(value)
