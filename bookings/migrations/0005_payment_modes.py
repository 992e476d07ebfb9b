from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("bookings", "0004_form_answers"),
    ]

    operations = [
        migrations.AddField(
            model_name="payment",
            name="mode",
            field=models.CharField(
                blank=True,
                choices=[("live", "Live"), ("test", "Test")],
                db_default="",
                default="",
                max_length=4,
            ),
        ),
        migrations.AddField(
            model_name="refund",
            name="obstacle",
            field=models.CharField(blank=True, db_default="", default="", max_length=40),
        ),
        migrations.AlterField(
            model_name="payment",
            name="review",
            field=models.CharField(
                blank=True,
                choices=[
                    ("disputed", "Disputed"),
                    ("refunded_outside", "Refunded at the provider"),
                    ("missing", "Unknown to the provider"),
                ],
                max_length=20,
            ),
        ),
        # Stripe names the mode in each session's id.
        migrations.RunSQL(
            """UPDATE bookings_payment
               SET mode = CASE WHEN provider = 'sandbox' OR starts_with(session_ref, 'cs_test_')
                               THEN 'test' ELSE 'live' END
               WHERE provider = 'sandbox' OR (provider = 'stripe' AND session_ref <> '')""",
            migrations.RunSQL.noop,
        ),
    ]
