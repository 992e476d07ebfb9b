import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('bookings', '0014_baskets_and_seasons'),
        ('venues', '0005_price_lists_and_labels'),
    ]

    operations = [
        migrations.CreateModel(
            name='AccountCode',
            fields=[
                ('account', models.CharField(choices=[('online', 'Payment provider'), ('cash', 'Cash'), ('terminal', 'Card terminal'), ('by_hand', 'Online payments paid back by hand'), ('advance', 'Advance sales'), ('gift', 'Gift cards and credit'), ('owed', 'Refunds to hand back'), ('tax', 'Tax'), ('tickets', 'Tickets'), ('fees', 'Booking fees'), ('extras', 'Extras'), ('by_amount', 'Refunds by amount'), ('donations', 'Donations'), ('given', 'Credit given away'), ('lost', 'Money lost')], max_length=12, primary_key=True, serialize=False)),
                ('code', models.CharField(max_length=30)),
            ],
            options={
                'default_permissions': (),
            },
        ),
        migrations.AddField(
            model_name='line',
            name='group_minor',
            field=models.PositiveBigIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name='line',
            name='tier_minor',
            field=models.PositiveBigIntegerField(db_default=0, default=0),
        ),
        migrations.AlterField(
            model_name='mail',
            name='kind',
            field=models.CharField(choices=[('confirmed', 'Tickets'), ('payment_returned', 'Payment returned'), ('refunded', 'Refund'), ('refund_failed', 'Refund failed'), ('show_cancelled', 'Show cancelled'), ('show_moved', 'Show moved'), ('show_changed', "Show's details changed"), ('reserved', 'Reservation with a pay link'), ('waitlisted', 'Place on the waitlist'), ('over_limit', 'Off the waitlist: over the limit'), ('offered', 'Waitlist offer'), ('reseated', 'Moved to other seats'), ('found', 'Links to tickets'), ('passed_on', 'Ticket passed on'), ('taken_back', 'Ticket taken back'), ('back_with_buyer', 'Ticket back with the buyer'), ('pass_bounced', 'Passed-on ticket not delivered'), ('volunteers', 'Call for volunteers'), ('compensated', 'Refund and compensation'), ('announcement', 'Message to everyone'), ('reminder', 'Reminder'), ('renewal', 'Offer to renew'), ('fixture', 'Added to the season'), ('new_code', 'Season ticket replaced')], max_length=20),
        ),
        migrations.CreateModel(
            name='PlannedBlock',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('block', models.CharField(choices=[('house', 'House'), ('press', 'Press'), ('broken', 'Broken'), ('kept_off', 'Refunded and kept off sale'), ('withdrawn', 'No longer in the plan')], max_length=12)),
                ('seat', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='venues.seat')),
                ('show', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='planned_blocks', to='venues.show')),
            ],
            options={
                'default_permissions': (),
            },
        ),
        migrations.CreateModel(
            name='Tier',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('position', models.PositiveSmallIntegerField()),
                ('name', models.CharField(max_length=60)),
                ('price_minor', models.PositiveBigIntegerField(null=True)),
                ('percent_off', models.PositiveSmallIntegerField(null=True)),
                ('quantity', models.PositiveIntegerField(null=True)),
                ('ends_at', models.DateTimeField(null=True)),
                ('days_before', models.PositiveSmallIntegerField(null=True)),
                ('is_withdrawn', models.BooleanField(default=False)),
                ('counter', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, related_name='tier', to='bookings.counter')),
                ('show', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='tiers', to='venues.show')),
                ('ticket_type', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='venues.tickettype')),
                ('zone', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='venues.zone')),
            ],
            options={
                'ordering': ['position', 'id'],
                'default_permissions': (),
            },
        ),
        migrations.AddField(
            model_name='line',
            name='tier',
            field=models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='lines', to='bookings.tier'),
        ),
        migrations.AddIndex(
            model_name='line',
            index=models.Index(condition=models.Q(('tier__isnull', False)), fields=['tier'], name='line_by_tier'),
        ),
        migrations.AddConstraint(
            model_name='plannedblock',
            constraint=models.UniqueConstraint(fields=('show', 'seat'), name='one_planned_block_per_seat'),
        ),
        migrations.AddConstraint(
            model_name='tier',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('percent_off__isnull', False), ('percent_off__range', (1, 100)), ('price_minor', None)), models.Q(('percent_off', None), ('price_minor__isnull', False)), _connector='OR'), name='tier_has_one_price'),
        ),
        migrations.AddConstraint(
            model_name='tier',
            constraint=models.CheckConstraint(condition=models.Q(('ends_at', None), ('days_before', None), _connector='OR'), name='tier_has_one_end'),
        ),
    ]
