import bookings.models.base
import django.contrib.postgres.fields
import django.db.models.deletion
import django.db.models.functions.datetime
import django.db.models.functions.text
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('bookings', '0013_orders_and_ledger'),
        ('venues', '0004_series'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='LostCode',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('code', models.CharField(max_length=12, unique=True)),
            ],
            options={
                'default_permissions': (),
            },
        ),
        migrations.CreateModel(
            name='Renewal',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('status', models.CharField(choices=[('waiting', 'Waiting'), ('offered', 'Offered'), ('failed', 'Failed')], default='waiting', max_length=8)),
                ('deadline', models.DateTimeField()),
                ('key', models.CharField(default=bookings.models.base.new_token, editable=False, max_length=32)),
                ('problem', models.TextField(blank=True)),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
            ],
            options={
                'ordering': ['id'],
                'default_permissions': (),
            },
        ),
        migrations.CreateModel(
            name='SeasonTicket',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('code', models.CharField(default=bookings.models.base.new_ticket_code, editable=False, max_length=12)),
            ],
            options={
                'ordering': ['id'],
                'default_permissions': (),
            },
        ),
        migrations.CreateModel(
            name='Subscription',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('ended_at', models.DateTimeField(null=True)),
            ],
            options={
                'verbose_name': 'subscriber',
                'ordering': ['id'],
                'default_permissions': (),
            },
        ),
        migrations.RemoveConstraint(
            model_name='booking',
            name='one_hold_per_buyer_and_show',
        ),
        migrations.AddField(
            model_name='booking',
            name='in_package',
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name='booking',
            name='series',
            field=models.ForeignKey(blank=True, db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='venues.series'),
        ),
        migrations.AddField(
            model_name='item',
            name='buyer',
            field=models.CharField(blank=True, default='', max_length=32),
        ),
        migrations.AddField(
            model_name='item',
            name='currency',
            field=models.CharField(default='', max_length=3),
            preserve_default=False,
        ),
        migrations.AddField(
            model_name='item',
            name='email',
            field=models.EmailField(blank=True, default='', max_length=254, verbose_name='e-mail'),
        ),
        migrations.AddField(
            model_name='item',
            name='expires_at',
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name='item',
            name='fund',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='donations', to='venues.fund'),
        ),
        migrations.AddField(
            model_name='item',
            name='message',
            field=models.CharField(blank=True, default='', max_length=300),
        ),
        migrations.AddField(
            model_name='item',
            name='name',
            field=models.CharField(blank=True, default='', max_length=200),
        ),
        migrations.AddField(
            model_name='item',
            name='nonce',
            field=models.CharField(blank=True, default='', max_length=32),
        ),
        migrations.AddField(
            model_name='item',
            name='paid_at',
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name='item',
            name='recipient',
            field=models.CharField(blank=True, default='', max_length=100),
        ),
        migrations.AddField(
            model_name='item',
            name='revision',
            field=models.PositiveIntegerField(default=1),
        ),
        migrations.AddField(
            model_name='line',
            name='series',
            field=models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='venues.series'),
        ),
        migrations.AddField(
            model_name='mail',
            name='order',
            field=models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='mails', to='bookings.order'),
        ),
        migrations.AddField(
            model_name='payment',
            name='lost_line_ids',
            field=django.contrib.postgres.fields.ArrayField(base_field=models.BigIntegerField(), db_default=[], default=list, size=None),
        ),
        migrations.AlterField(
            model_name='booking',
            name='channel',
            field=models.CharField(choices=[('web', 'Web'), ('counter', 'Counter'), ('phone', 'Phone'), ('waitlist', 'Waitlist'), ('renewal', 'Renewal')], default='web', max_length=12),
        ),
        migrations.AlterField(
            model_name='giftentry',
            name='kind',
            field=models.CharField(choices=[('issued', 'Issued'), ('adjusted', 'Adjusted'), ('bought', 'Bought'), ('purchase_back', 'Purchase refunded'), ('compensation', 'Compensation'), ('reserved', 'Used for a booking'), ('returned', 'Returned from a hold'), ('refunded', 'Refunded')], max_length=14),
        ),
        migrations.AlterField(
            model_name='item',
            name='gift_entry',
            field=models.OneToOneField(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='item', to='bookings.giftentry'),
        ),
        migrations.AlterField(
            model_name='item',
            name='kind',
            field=models.CharField(choices=[('gift_card', 'Gift card'), ('donation', 'Donation'), ('cash_out', 'Gift card paid out')], max_length=12),
        ),
        migrations.AlterField(
            model_name='item',
            name='order',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='items', to='bookings.order'),
        ),
        migrations.AlterField(
            model_name='mail',
            name='kind',
            field=models.CharField(choices=[('confirmed', 'Tickets'), ('payment_returned', 'Payment returned'), ('refunded', 'Refund'), ('refund_failed', 'Refund failed'), ('show_cancelled', 'Show cancelled'), ('show_moved', 'Show moved'), ('show_changed', "Show's details changed"), ('reserved', 'Reservation with a pay link'), ('waitlisted', 'Place on the waitlist'), ('over_limit', 'Off the waitlist: over the limit'), ('offered', 'Waitlist offer'), ('reseated', 'Moved to other seats'), ('found', 'Links to tickets'), ('passed_on', 'Ticket passed on'), ('taken_back', 'Ticket taken back'), ('back_with_buyer', 'Ticket back with the buyer'), ('pass_bounced', 'Passed-on ticket not delivered'), ('volunteers', 'Call for volunteers'), ('compensated', 'Refund and compensation'), ('announcement', 'Message to everyone'), ('renewal', 'Offer to renew'), ('fixture', 'Added to the season'), ('new_code', 'Season ticket replaced')], max_length=20),
        ),
        migrations.AlterField(
            model_name='paymentpart',
            name='item',
            field=models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='parts', to='bookings.item'),
        ),
        migrations.AddIndex(
            model_name='item',
            index=models.Index(condition=models.Q(('paid_at__isnull', True)), fields=['buyer'], name='item_by_buyer'),
        ),
        migrations.AddIndex(
            model_name='item',
            index=models.Index(django.db.models.functions.text.Lower('email'), condition=models.Q(('email', ''), _negated=True), name='item_by_email'),
        ),
        migrations.AddIndex(
            model_name='ledgerentry',
            index=models.Index(condition=models.Q(('item__isnull', False)), fields=['item'], name='entry_by_item'),
        ),
        migrations.AddIndex(
            model_name='mail',
            index=models.Index(condition=models.Q(('order__isnull', False)), fields=['order'], name='mail_by_order'),
        ),
        migrations.AddIndex(
            model_name='paymentpart',
            index=models.Index(condition=models.Q(('item__isnull', False)), fields=['item'], name='part_by_item'),
        ),
        migrations.AddConstraint(
            model_name='item',
            constraint=models.UniqueConstraint(condition=models.Q(('nonce', ''), _negated=True), fields=('nonce',), name='one_item_per_form'),
        ),
        migrations.AddConstraint(
            model_name='item',
            constraint=models.CheckConstraint(condition=models.Q(('paid_at__isnull', True), ('order__isnull', False), _connector='OR'), name='sold_item_has_an_order'),
        ),
        migrations.AddConstraint(
            model_name='item',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('fund__isnull', False), ('kind', 'donation')), models.Q(models.Q(('kind', 'donation'), _negated=True), ('fund__isnull', True)), _connector='OR'), name='donation_has_a_fund'),
        ),
        migrations.AddField(
            model_name='renewal',
            name='series',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='renewals', to='venues.series'),
        ),
        migrations.AddField(
            model_name='renewal',
            name='staff',
            field=models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddField(
            model_name='seasonticket',
            name='missed',
            field=models.ManyToManyField(related_name='+', to='venues.show'),
        ),
        migrations.AddField(
            model_name='seasonticket',
            name='seat',
            field=models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='venues.seat'),
        ),
        migrations.AddField(
            model_name='seasonticket',
            name='ticket_type',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='venues.tickettype'),
        ),
        migrations.AddField(
            model_name='seasonticket',
            name='zone',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='venues.zone'),
        ),
        migrations.AddField(
            model_name='lostcode',
            name='season_ticket',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='lost_codes', to='bookings.seasonticket'),
        ),
        migrations.AddField(
            model_name='line',
            name='season_ticket',
            field=models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='lines', to='bookings.seasonticket'),
        ),
        migrations.AddIndex(
            model_name='line',
            index=models.Index(condition=models.Q(('season_ticket__isnull', False)), fields=['season_ticket'], name='line_by_season_ticket'),
        ),
        migrations.AddField(
            model_name='subscription',
            name='renewal',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='offers', to='bookings.renewal'),
        ),
        migrations.AddField(
            model_name='subscription',
            name='series',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='subscriptions', to='venues.series'),
        ),
        migrations.AddField(
            model_name='seasonticket',
            name='subscription',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='tickets', to='bookings.subscription'),
        ),
        migrations.AddField(
            model_name='renewal',
            name='previous',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='renewals', to='bookings.subscription'),
        ),
        migrations.AddField(
            model_name='booking',
            name='subscription',
            field=models.ForeignKey(blank=True, db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='bookings', to='bookings.subscription'),
        ),
        migrations.AddIndex(
            model_name='booking',
            index=models.Index(condition=models.Q(('series__isnull', False)), fields=['series', 'buyer'], name='booking_by_series'),
        ),
        migrations.AddIndex(
            model_name='booking',
            index=models.Index(condition=models.Q(('subscription__isnull', False)), fields=['subscription'], name='booking_by_subscription'),
        ),
        migrations.AddConstraint(
            model_name='booking',
            constraint=models.UniqueConstraint(condition=models.Q(('channel', 'web'), ('status', 'held'), models.Q(('buyer', ''), _negated=True)), fields=('buyer', 'show'), name='one_hold_per_buyer_and_show'),
        ),
        migrations.AddConstraint(
            model_name='seasonticket',
            constraint=models.UniqueConstraint(fields=('code',), name='season_code_is_random'),
        ),
        migrations.AddIndex(
            model_name='renewal',
            index=models.Index(condition=models.Q(('status', 'waiting')), fields=['id'], name='renewals_waiting'),
        ),
        migrations.AddConstraint(
            model_name='renewal',
            constraint=models.UniqueConstraint(fields=('series', 'previous'), name='one_offer_per_subscriber'),
        ),
        # Every item so far is a gift card that was paid for, or paid out, at the counter.
        migrations.RunSQL(
            """UPDATE bookings_item i SET currency = o.currency, paid_at = e.at
               FROM bookings_order o, bookings_giftentry e WHERE o.id = i.order_id AND e.id = i.gift_entry_id;
               SET CONSTRAINTS ALL IMMEDIATE""",
            migrations.RunSQL.noop,
        ),
    ]
