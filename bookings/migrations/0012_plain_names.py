from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("bookings", "0011_given_ticket_types")]

    operations = [
        migrations.RemoveIndex("booking", "hold_by_address"),
        migrations.RenameField("booking", "address", "ip_hash"),
        migrations.RenameField("admission", "address", "ip_hash"),
        migrations.RenameField("placerequest", "address", "ip_hash"),
        migrations.AddIndex(
            "booking",
            models.Index(condition=models.Q(status="held"), fields=["show", "ip_hash"], name="hold_by_ip"),
        ),
        migrations.RemoveConstraint("taking", "one_taking_per_bucket"),
        migrations.RenameModel("Taking", "StockUse"),
        migrations.AlterField(
            "stockuse",
            "booking",
            models.ForeignKey("bookings.booking", models.PROTECT, related_name="stock_uses", db_index=False),
        ),
        migrations.AlterField(
            "stockuse", "bucket", models.ForeignKey("bookings.bucket", models.PROTECT, related_name="uses")
        ),
        migrations.AddConstraint(
            "stockuse", models.UniqueConstraint(fields=("booking", "bucket"), name="one_use_per_bucket")
        ),
        migrations.RunSQL("DELETE FROM bookings_heartbeat WHERE sweep = 'wind_up_shows'", ""),
    ]
