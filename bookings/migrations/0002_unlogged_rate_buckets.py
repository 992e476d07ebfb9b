from django.db import migrations


class Migration(migrations.Migration):
    """Losing the buckets in a crash costs nothing, and an unlogged table spares each request a disk flush."""

    dependencies = [("bookings", "0001_initial")]

    operations = [
        migrations.RunSQL(
            "ALTER TABLE bookings_ratebucket SET UNLOGGED", "ALTER TABLE bookings_ratebucket SET LOGGED"
        )
    ]
