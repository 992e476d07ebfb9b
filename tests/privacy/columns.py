"""Every column that can hold text. One that is not listed here fails `test_columns`.

A column under PERSONAL must be filled, and then erased, in `test_erasure`.
"""


def columns(app, **tables):
    return {f"{app}_{table}.{column}" for table, names in tables.items() for column in names.split()}


PERSONAL = columns(
    "bookings",
    admission="buyer ip_hash",
    answer="text",
    billing="email token",
    booking="buyer name email email_key ip_hash",
    consent="wording",
    customer="name email phone address access_needs notes token login_key",
    giftcard="note",
    invoice="buyer_name buyer_address buyer_tax_number buyer_reference",
    item="name email buyer recipient message nonce",
    line="guest_name",
    mail="to last_error key",
    order="name email old_reference",
    payment="email card url last_error",
    placerequest="buyer ip_hash",
    refund="last_error",
    sandboxsession="card",
    ticket="holder_name holder_email holder_token",
    waitlistentry="email email_key buyer",
)

# A browser's id, a hashed network address or the answer to a staff form, deleted within minutes.
SHORT_LIVED = columns("bookings", ratebucket="key", formanswer="form login location body messages")
# A file to import, and what was found in it, deleted after a day.
SHORT_LIVED |= columns("bookings", upload="filename content options report")

# Staff's accounts, and what staff write for everyone or about the programme.
THE_ORGANISERS = (
    columns("auth", user="password username first_name last_name email", group="name")
    | columns("django", session="session_key session_data")
    | columns("otp", totp_totpdevice="name key", static_staticdevice="name", static_statictoken="token")
    | columns(
        "bookings",
        accountcode="account code",
        apikey="name digest start scopes",
        receiver="name url topics secret",
        announcement="subject text nonce",
        code="text",
        doorphone="door",
        extra="name description currency",
        invoice="seller footer",
        promotion="name currency",
        question="label hint kind options",
        scan="door",
        showchange="differences",
        tier="name",
        variant="name",
    )
    | columns(
        "venues",
        organisersettings="name logo accent email phone address terms privacy gift_card_currency "
        "invoice_prefix invoice_footer news_wording websites",
        membershipplan="name text currency",
        fund="name slug text currency",
        series="kind",
        picture="digest content_type content",
        planproposal="filename packed",
        label="name description",
        pricelist="name currency",
        production="title slug summary text reminder_text picture_id",
        seat="row number row_label seat_label access",
        section="name",
        gate="name",
        show="slug status currency resale",
        tickettype="name",
        venue="name address timezone shapes",
        zone="name colour",
    )
)

# States, random keys, references and sentences that the site writes.
NOT_PERSONAL = (
    columns("auth", permission="name codename")
    | columns(
        "bookings",
        apianswer="key request body",
        delivery="event topic data status last_error",
        auditrun="last_error breaches",
        booking="token reference status ended_by channel language choice nonces currency",
        bookingevent="kind detail nonce",
        consent="source",
        customer="language",
        datarequest="kind summary",
        doorphone="key",
        giftcard="code currency",
        giftentry="kind method nonce",
        heartbeat="sweep",
        importedticket="key barcode",
        invoice="number language currency charges",
        item="kind currency",
        lostcode="code",
        ledgerentry="kind",
        mail="kind status language",
        order="token reference language currency",
        payment="mode status method key currency provider request session_ref charge_ref "
        "dispute_status review",
        pendingerasure="kind",
        place="status block",
        plannedblock="block",
        placerequest="nonce language asked choice status answer",
        providerevent="provider event_id kind charge_ref",
        providerfeed="last_error provider cursor",
        queue="draw_key calls status",
        refund="method obstacle status reason key nonce provider_ref",
        renewal="status key problem",
        resale="status",
        seasonticket="code",
        sandboxrefund="id key session_id",
        sandboxsession="id key status currency description return_url cancel_url dispute_status",
        scan="key outcome offline",
        ticket="code status",
        upload="status",
        waitlistentry="token status language",
    )
    | columns(
        "django",
        admin_log="object_id object_repr change_message",
        content_type="app_label model",
        migrations="app name",
        q_ormq="key payload",
        q_schedule="name func hook args kwargs schedule_type cron task cluster intended_date_kwarg",
        q_task="id name func hook args kwargs result group cluster",
    )
)
