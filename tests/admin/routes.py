"""Who gets into each staff route. A route that is not listed here fails `test_routes`.

M is the Manager group, B Box office, D Door, V someone with every "view" permission, N staff with none.
A pair is for GET and POST.
"""

STAFF = "MBDVN"


def model(path, *, view, add="", change="", delete=""):
    """The routes that Django gives every model."""
    return {
        f"{path}/": view,
        f"{path}/add/": add,
        f"{path}/<>/": STAFF,  # Only a redirect to the next.
        f"{path}/<>/change/": (view, change),
        f"{path}/<>/history/": view,
        f"{path}/<>/delete/": delete,
    }


def under(prefix, who, *tails):
    return {prefix + tail: who for tail in tails}


MANAGED = {"add": "M", "change": "M", "delete": "M"}

WHO = {
    **under("", STAFF, "", "login/", "logout/", "password_change/", "password_change/done/", "jsi18n/", "<>"),
    # No form uses it, and asked for nothing it refuses everyone. It takes no POST.
    "autocomplete/": ("", STAFF),
    # A section's menu, which is empty and so "not found" for those who have nothing in it.
    "<>/": STAFF,
    **under("second-factor/", STAFF, "", "code/", "set-up/"),
    "people/": "M",
    "widget/": "MV",
    "attention/": "MBV",
    **under("attention/", "M", "retry-mail/", "retry-mail/<>/", "give-up-mail/<>/"),
    **under("attention/", "MB", "retry-refund/<>/", "paid-by-hand/<>/", "handed-back/<>/", "send-refund/<>/"),
    **under("attention/", "M", "reviewed/<>/", "ask-provider/<>/"),
    **under("attention/", "MB", "ask-about-refund/<>/", "cancel-test-booking/<>/"),
    "attention/keep-test-tickets/<>/": "M",
    "attention/dismiss-refusals/<>/": "M",
    **under("door/", "MBD", "", "<>/", "<>/scan/", "<>/undo/", "<>/search/", "<>/count/", "<>/list/"),
    **under("door/", "MBD", "worker.js", "<>/sync/", "<>/guests/"),
    "door/<>/entries/": "MBV",
    "attention/conflicts-seen/<>/": "M",
    **under("box-office/", "MBV", "", "search/", "shows/<>/", "shows/<>/states/", "shows/<>/seats/<>/"),
    **under("box-office/shows/<>/", "MB", "hold/", "block/", "put-back/"),
    **under("box-office/shows/<>/", "M", "copy/", "mail/"),
    **under("box-office/bookings/<>/", "MB", "till/", "done/", "print/", "resend/", "correct/"),
    **under("box-office/bookings/<>/", "MB", "buyers-page/", "move/", "move/review/", "refund-extras/"),
    **under("box-office/", "MB", "baskets/<>/", "subscribers/<>/move/"),
    **under("box-office/orders/<>/", "MB", "till/", "done/", "print/", "invoice/"),
    **under("box-office/bookings/<>/", "MB", "numbers/", "answers/"),
    **under("move-in/", "M", "", "<>/", "<>/left-out.<>"),
    **model("bookings/customer", view="MBV", add="MB", change="MB"),
    **under("bookings/customer/", "M", "<>/merge/", "news.<>"),
    "bookings/customer/<>/consent/": "MB",
    **model("bookings/membership", view="MBV"),
    "bookings/membership/<>/change/": "MBV",  # Only a redirect to its customer.
    # It has a member, so its page for deleting only says why not.
    **model("venues/membershipplan", view="MV", **MANAGED),
    **model("bookings/question", view="MV", **MANAGED),
    **model("bookings/invoice", view="MBV"),
    "bookings/invoice/<>/pdf/": "MBV",
    **under("bookings/invoice/<>/", "MB", "pay/", "correct/", "send/"),
    **under("reports/", "MV", "", "<>.<>", "show/<>/", "show/<>/<>.<>"),
    **under("reports/", "MV", "production/<>/", "production/<>/<>.<>", "series/<>/", "series/<>/<>.<>"),
    **under("books/", "MV", "", "<>.<>"),
    "books/codes/": "M",
    "price-lists/": "M",
    **under("reports/", "MBV", "cash-up/", "cash-up.<>"),
    **model("bookings/order", view="MBV"),
    "bookings/order/items/<>/refund/": "MB",
    **model("bookings/subscription", view="MBV"),
    **under("bookings/subscription/<>/", "MB", "end/", "new-code/<>/"),
    **model("bookings/booking", view="MBV"),
    **under("bookings/booking/<>/", "MB", "refund-tickets/", "refund-amount/", "cancel/"),
    **model("bookings/payment", view="MBV"),
    **model("bookings/refund", view="MBV"),
    **model("bookings/mail", view="MBV"),
    **model("bookings/waitlistentry", view="MBV"),
    **model("bookings/giftcard", view="MBV", add="M"),
    **under("bookings/giftcard/<>/", "M", "adjust/", "print/"),
    **model("bookings/promotion", view="MV", **MANAGED),
    **under("bookings/promotion/<>/", "M", "add-code/", "make-codes/"),
    "bookings/promotion/<>/codes.<>": "MV",
    **model("bookings/code", view="MV", change="M", delete="M"),
    **model("bookings/extra", view="MV", **MANAGED),
    **model("venues/production", view="MV", **MANAGED),
    **model("venues/organisersettings", view="MV", change="M"),
    **model("venues/tickettype", view="MV", **MANAGED),
    **model("venues/label", view="MV", **MANAGED),
    "venues/show/together/": "M",
    # The show is published, so no one may delete it.
    **model("venues/show", view="MBV", add="M", change="M"),
    "venues/show/<>/cancel/": "M",
    "venues/show/<>/cancellation/": "MBV",
    "venues/show/<>/no-address/": "MBV",
    "venues/show/<>/on-sale/": ("MBV", "M"),
    **under("venues/show/<>/oversell/", "MB", "", "ask/", "remedy/"),
    **model("venues/series", view="MBV", add="M", change="M"),
    **dict.fromkeys(["venues/series/<>/renewals/", "venues/series/<>/fixtures/"], ("MBV", "M")),
    # It has a donation, so its page for deleting only says why not.
    **model("venues/fund", view="MV", **MANAGED),
    **model("venues/venue", view="MV", **MANAGED),
    **under("venues/venue/<>/plan/", "M", "", "builder/", "<>/", "<>/again/"),
    **under("venues/venue/<>/plan/", "MV", "drawing/", "export.<>"),
    "venues/venue/<>/gates/": "MV",
    **under("venues/venue/<>/gates/", "M", "add/", "<>/"),
    **model("bookings/apikey", view="MV", add="M", change="M"),
    "bookings/apikey/<>/revoke/": "M",
    **model("bookings/receiver", view="MV", **MANAGED),
    "bookings/receiver/<>/deliveries/": "MV",
    "bookings/receiver/<>/send/": "M",
    **under("attention/", "M", "retry-webhooks/<>/", "give-up-webhooks/<>/"),
    **model("auth/user", view="MV", add="M", change="M"),
    **under("auth/user/<>/", "M", "password/", "reset-second-factor/"),
    **model("auth/group", view="V"),
}
