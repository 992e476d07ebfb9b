import bookings.models.base
import django.contrib.postgres.fields
import django.core.validators
import django.db.models.deletion
import django.db.models.expressions
import django.db.models.functions.datetime
import django.db.models.functions.text
import venues.money
from decimal import Decimal
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('venues', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='AuditRun',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('due_at', models.DateTimeField(null=True)),
                ('leased_until', models.DateTimeField(null=True)),
                ('lease_token', models.PositiveIntegerField(default=0)),
                ('failures', models.PositiveIntegerField(default=0)),
                ('last_error', models.CharField(blank=True, max_length=300)),
                ('night', models.DateField(unique=True)),
                ('started_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('tries', models.PositiveSmallIntegerField(default=1)),
                ('finished_at', models.DateTimeField(null=True)),
                ('breaches', models.JSONField(default=list)),
            ],
            options={
                'default_permissions': (),
            },
        ),
        migrations.CreateModel(
            name='Code',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('text', models.CharField(max_length=40, unique=True)),
            ],
        ),
        migrations.CreateModel(
            name='Counter',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('total', models.PositiveIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name='ErasedShow',
            fields=[
                ('show', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='erased', serialize=False, to='venues.show')),
                ('look_again_at', models.DateTimeField()),
            ],
            options={
                'default_permissions': (),
            },
        ),
        migrations.CreateModel(
            name='Heartbeat',
            fields=[
                ('sweep', models.CharField(max_length=40, primary_key=True, serialize=False)),
                ('finished_at', models.DateTimeField()),
            ],
            options={
                'default_permissions': (),
            },
        ),
        migrations.CreateModel(
            name='ProviderFeed',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('due_at', models.DateTimeField(null=True)),
                ('leased_until', models.DateTimeField(null=True)),
                ('lease_token', models.PositiveIntegerField(default=0)),
                ('failures', models.PositiveIntegerField(default=0)),
                ('last_error', models.CharField(blank=True, max_length=300)),
                ('provider', models.CharField(max_length=20, unique=True)),
                ('read_until', models.DateTimeField()),
                ('pass_began_at', models.DateTimeField(null=True)),
                ('cursor', models.CharField(blank=True, max_length=255)),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Queue',
            fields=[
                ('show', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='queue', serialize=False, to='venues.show')),
                ('void', models.PositiveBigIntegerField(default=0)),
                ('early', models.PositiveBigIntegerField(default=0)),
                ('draw_key', models.CharField(blank=True, max_length=32)),
                ('called', models.PositiveBigIntegerField(default=0)),
                ('calls', models.JSONField(default=list)),
                ('judged', models.PositiveBigIntegerField(default=0)),
                ('turnout', models.FloatField(default=1)),
                ('allowance', models.FloatField(default=0)),
                ('ran_out_at', models.DateTimeField(null=True)),
                ('moved_at', models.DateTimeField(null=True)),
                ('status', models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name='QueueCounter',
            fields=[
                ('show', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='+', serialize=False, to='venues.show')),
                ('issued', models.PositiveBigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name='RateBucket',
            fields=[
                ('key', models.TextField(primary_key=True, serialize=False)),
                ('full_at', models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name='Announcement',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('subject', models.CharField(max_length=150)),
                ('text', models.TextField()),
                ('recipients', models.PositiveIntegerField(default=0)),
                ('nonce', models.CharField(max_length=32, unique=True)),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('show', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='announcements', to='venues.show')),
                ('staff', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'ordering': ['-id'],
                'default_permissions': (),
            },
        ),
        migrations.CreateModel(
            name='Booking',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('token', models.CharField(default=bookings.models.base.new_token, editable=False, max_length=32)),
                ('reference', models.CharField(default=bookings.models.base.new_reference, editable=False, max_length=8)),
                ('status', models.CharField(choices=[('held', 'Held'), ('confirmed', 'Confirmed'), ('cancelled', 'Cancelled'), ('expired', 'Expired'), ('released', 'Released')], default='held', max_length=12)),
                ('channel', models.CharField(choices=[('web', 'Web'), ('counter', 'Counter'), ('phone', 'Phone'), ('waitlist', 'Waitlist')], default='web', max_length=12)),
                ('language', models.CharField(default='en', max_length=10)),
                ('lineage', django.contrib.postgres.fields.ArrayField(base_field=models.BigIntegerField(), blank=True, db_default=[], default=list, size=None)),
                ('buyer', models.CharField(blank=True, max_length=32)),
                ('name', models.CharField(blank=True, max_length=200)),
                ('email', models.EmailField(blank=True, max_length=254, verbose_name='e-mail')),
                ('email_key', models.CharField(blank=True, db_default='', default='', max_length=300)),
                ('address', models.CharField(blank=True, db_default='', default='', max_length=32)),
                ('revision', models.PositiveIntegerField(default=1)),
                ('choice', models.CharField(blank=True, max_length=32)),
                ('nonces', django.contrib.postgres.fields.ArrayField(base_field=models.CharField(max_length=32), default=list, size=None)),
                ('currency', models.CharField(max_length=3)),
                ('total_minor', models.PositiveBigIntegerField()),
                ('gift_minor', models.PositiveBigIntegerField(db_default=0, default=0)),
                ('credit_minor', models.PositiveBigIntegerField(db_default=0, default=0)),
                ('is_presale', models.BooleanField(db_default=False, default=False)),
                ('is_comp', models.BooleanField(db_default=False, default=False, verbose_name='complimentary')),
                ('has_addons', models.BooleanField(db_default=False, default=False)),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('expires_at', models.DateTimeField()),
                ('extended', models.BooleanField(default=False)),
                ('confirmed_at', models.DateTimeField(blank=True, null=True)),
                ('replaces', models.ForeignKey(blank=True, db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='replacements', to='bookings.booking')),
                ('show', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='bookings', to='venues.show')),
                ('staff', models.ForeignKey(blank=True, db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('code', models.ForeignKey(blank=True, db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='bookings.code')),
            ],
            options={
                'permissions': [('give_comp', 'Can give complimentary tickets')],
            },
        ),
        migrations.CreateModel(
            name='BookingEvent',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('kind', models.CharField(max_length=30)),
                ('detail', models.TextField(blank=True)),
                ('nonce', models.CharField(blank=True, db_default='', default='', max_length=32)),
                ('booking', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='events', to='bookings.booking')),
                ('staff', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'verbose_name': 'history entry',
                'verbose_name_plural': 'history',
                'ordering': ['id'],
            },
        ),
        migrations.AddField(
            model_name='code',
            name='counter',
            field=models.OneToOneField(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='code', to='bookings.counter'),
        ),
        migrations.CreateModel(
            name='Bucket',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('remaining', models.IntegerField()),
                ('counter', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='buckets', to='bookings.counter')),
            ],
        ),
        migrations.CreateModel(
            name='DataRequest',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('export', 'Exported'), ('erasure', 'Erased')], max_length=8)),
                ('summary', models.CharField(max_length=200)),
                ('at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('staff', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'ordering': ['-id'],
                'permissions': [('handle_personal_data', "Can export and erase people's data")],
                'default_permissions': (),
            },
        ),
        migrations.CreateModel(
            name='Extra',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100)),
                ('description', models.CharField(blank=True, max_length=300)),
                ('currency', models.CharField(default='EUR', max_length=3, validators=[venues.money.validate_currency])),
                ('tax_rate', models.DecimalField(decimal_places=2, default=Decimal('0'), max_digits=5, validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(100)], verbose_name='tax rate (%)')),
                ('max_per_booking', models.PositiveSmallIntegerField(default=10, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(100)])),
                ('version', models.PositiveIntegerField(default=1, editable=False)),
                ('shows', models.ManyToManyField(blank=True, related_name='extras', to='venues.show')),
            ],
            options={
                'ordering': ['name'],
            },
        ),
        migrations.CreateModel(
            name='GiftCard',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('code', models.CharField(default=bookings.models.base.new_gift_code, editable=False, max_length=16)),
                ('currency', models.CharField(default='EUR', max_length=3, validators=[venues.money.validate_currency])),
                ('balance_minor', models.BigIntegerField(default=0, editable=False)),
                ('note', models.CharField(blank=True, help_text='Who it is for, or why it was given.', max_length=200)),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), editable=False)),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('code',), name='gift_code_is_random'), models.CheckConstraint(condition=models.Q(('balance_minor__gte', 0)), name='no_balance_below_zero')],
            },
        ),
        migrations.CreateModel(
            name='GiftEntry',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('issued', 'Issued'), ('adjusted', 'Adjusted'), ('compensation', 'Compensation'), ('reserved', 'Used for a booking'), ('returned', 'Returned from a hold'), ('refunded', 'Refunded')], max_length=14)),
                ('amount_minor', models.BigIntegerField()),
                ('method', models.CharField(blank=True, choices=[('cash', 'Cash'), ('terminal', 'Card terminal')], db_default='', default='', max_length=12)),
                ('nonce', models.CharField(blank=True, max_length=64)),
                ('at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('booking', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='gift_entries', to='bookings.booking')),
                ('card', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='entries', to='bookings.giftcard')),
                ('staff', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'verbose_name_plural': 'entries',
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='GiftUse',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('amount_minor', models.PositiveBigIntegerField()),
                ('booking', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='gift_uses', to='bookings.booking')),
                ('card', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='uses', to='bookings.giftcard')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Line',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('price_minor', models.PositiveBigIntegerField()),
                ('fee_minor', models.PositiveBigIntegerField()),
                ('tax_rate', models.DecimalField(decimal_places=2, max_digits=5)),
                ('tax_minor', models.PositiveBigIntegerField()),
                ('discount_minor', models.PositiveBigIntegerField(db_default=0, default=0)),
                ('waived_fee_minor', models.PositiveBigIntegerField(db_default=0, default=0)),
                ('compensation_minor', models.PositiveBigIntegerField(db_default=0, default=0)),
                ('booking', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='lines', to='bookings.booking')),
                ('code', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='lines', to='bookings.code')),
                ('seat', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='venues.seat')),
                ('ticket_type', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='venues.tickettype')),
                ('zone', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='venues.zone')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Payment',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('due_at', models.DateTimeField(null=True)),
                ('leased_until', models.DateTimeField(null=True)),
                ('lease_token', models.PositiveIntegerField(default=0)),
                ('failures', models.PositiveIntegerField(default=0)),
                ('last_error', models.CharField(blank=True, max_length=300)),
                ('revision', models.PositiveIntegerField()),
                ('status', models.CharField(choices=[('open', 'Open'), ('processing', 'Processing'), ('paid', 'Paid'), ('failed', 'Failed'), ('lapsed', 'Lapsed')], default='open', max_length=12)),
                ('method', models.CharField(choices=[('online', 'Online'), ('cash', 'Cash'), ('terminal', 'Card terminal'), ('gift', 'Gift card'), ('exchange', 'Exchanged tickets')], default='online', max_length=12)),
                ('key', models.CharField(default=bookings.models.base.new_token, editable=False, max_length=32)),
                ('currency', models.CharField(max_length=3)),
                ('asked_minor', models.PositiveBigIntegerField()),
                ('amount_minor', models.PositiveBigIntegerField(default=0)),
                ('refunded_minor', models.PositiveBigIntegerField(default=0)),
                ('moved_minor', models.PositiveBigIntegerField(db_default=0, default=0)),
                ('applied', models.BooleanField(default=False)),
                ('provider', models.CharField(blank=True, max_length=20)),
                ('request', models.JSONField(default=dict)),
                ('email', models.EmailField(blank=True, max_length=254, verbose_name='e-mail')),
                ('session_ref', models.CharField(blank=True, max_length=255, verbose_name="provider's session")),
                ('charge_ref', models.CharField(blank=True, max_length=255, verbose_name="provider's charge")),
                ('url', models.TextField(blank=True)),
                ('card', models.CharField(blank=True, db_default='', default='', max_length=100)),
                ('closing', models.BooleanField(default=False)),
                ('dispute_status', models.CharField(blank=True, max_length=40)),
                ('review', models.CharField(blank=True, choices=[('disputed', 'Disputed'), ('refunded_outside', 'Refunded at the provider')], max_length=20)),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('returned_at', models.DateTimeField(null=True)),
                ('paid_at', models.DateTimeField(null=True)),
                ('booking', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='payments', to='bookings.booking')),
                ('gift_card', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='bookings.giftcard')),
                ('source', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='bookings.payment')),
                ('staff', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'ordering': ['id'],
                'permissions': [('view_reports', 'Can view reports')],
            },
        ),
        migrations.CreateModel(
            name='PendingErasure',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(max_length=20)),
                ('row_id', models.BigIntegerField()),
                ('request', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='pending', to='bookings.datarequest')),
            ],
            options={
                'default_permissions': (),
            },
        ),
        migrations.CreateModel(
            name='Place',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('status', models.CharField(choices=[('free', 'Free'), ('held', 'Held'), ('sold', 'Sold'), ('blocked', 'Blocked')], default='free', max_length=8)),
                ('block', models.CharField(blank=True, choices=[('house', 'House'), ('press', 'Press'), ('broken', 'Broken'), ('kept_off', 'Refunded and kept off sale'), ('withdrawn', 'No longer in the plan')], max_length=12)),
                ('booking', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='places', to='bookings.booking')),
                ('seat', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='venues.seat')),
                ('show', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='places', to='venues.show')),
                ('zone', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='venues.zone')),
            ],
        ),
        migrations.CreateModel(
            name='PlaceRequest',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('buyer', models.CharField(max_length=32)),
                ('nonce', models.CharField(max_length=32)),
                ('address', models.CharField(blank=True, max_length=32)),
                ('language', models.CharField(max_length=10)),
                ('asked', models.JSONField()),
                ('choice', models.CharField(max_length=32)),
                ('follows', models.BigIntegerField(db_default=0, default=0)),
                ('status', models.CharField(choices=[('waiting', 'Waiting'), ('served', 'Served'), ('refused', 'Refused')], default='waiting', max_length=8)),
                ('answer', models.TextField(blank=True)),
                ('groups', models.PositiveSmallIntegerField(default=0)),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('booking', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='bookings.booking')),
                ('code', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='bookings.code')),
                ('show', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='venues.show')),
            ],
        ),
        migrations.CreateModel(
            name='Promotion',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100)),
                ('percent_off', models.DecimalField(decimal_places=2, default=Decimal('0'), max_digits=5, validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(100)])),
                ('amount_off_minor', models.PositiveBigIntegerField(default=0)),
                ('currency', models.CharField(default='EUR', max_length=3, validators=[venues.money.validate_currency])),
                ('opens_early', models.BooleanField(default=False, help_text='Its codes work before the sale opens.', verbose_name='presale')),
                ('starts_at', models.DateTimeField(blank=True, null=True, verbose_name='valid from')),
                ('ends_at', models.DateTimeField(blank=True, null=True, verbose_name='valid until')),
                ('max_per_person', models.PositiveSmallIntegerField(blank=True, null=True, validators=[django.core.validators.MinValueValidator(1)], verbose_name='tickets per person')),
                ('version', models.PositiveIntegerField(default=1, editable=False)),
                ('shows', models.ManyToManyField(blank=True, help_text='Choose none for all shows.', related_name='+', to='venues.show')),
                ('unlocks', models.ForeignKey(blank=True, help_text='A type that needs a code.', null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='venues.tickettype')),
            ],
            options={
                'ordering': ['name'],
            },
        ),
        migrations.AddField(
            model_name='code',
            name='promotion',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='codes', to='bookings.promotion'),
        ),
        migrations.CreateModel(
            name='ProviderEvent',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('provider', models.CharField(max_length=20)),
                ('event_id', models.CharField(max_length=255)),
                ('kind', models.CharField(max_length=100)),
                ('charge_ref', models.CharField(blank=True, max_length=255)),
                ('received_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
            ],
            options={
                'indexes': [models.Index(condition=models.Q(('charge_ref', ''), _negated=True), fields=['charge_ref'], name='events_waiting')],
                'constraints': [models.UniqueConstraint(fields=('provider', 'event_id'), name='each_event_once')],
            },
        ),
        migrations.CreateModel(
            name='Refund',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('due_at', models.DateTimeField(null=True)),
                ('leased_until', models.DateTimeField(null=True)),
                ('lease_token', models.PositiveIntegerField(default=0)),
                ('failures', models.PositiveIntegerField(default=0)),
                ('last_error', models.CharField(blank=True, max_length=300)),
                ('status', models.CharField(choices=[('owed', 'Owed'), ('sent', 'Sent'), ('succeeded', 'Succeeded'), ('failed', 'Failed'), ('by_hand', 'Paid back by hand'), ('replaced', 'Replaced')], default='owed', max_length=12)),
                ('reason', models.CharField(choices=[('too_late', 'The payment arrived after the hold had ended, and the places had gone.'), ('changed', 'The payment was for an earlier choice of tickets.'), ('duplicate', 'The booking had already been paid.'), ('wrong_amount', 'The amount paid was not the amount due.'), ('over_limit', 'These tickets would have gone over the limit per person.'), ('show_cancelled', 'The show was cancelled.'), ('exchange', 'The tickets were exchanged for cheaper ones.'), ('not_exchanged', 'The tickets to be exchanged had been used or changed meanwhile.'), ('oversold', 'There was no room for you, and we are sorry.'), ('buyer', 'You cancelled the booking.'), ('staff', 'The box office made a refund.'), ('outside', 'The organiser made a refund.')], max_length=20)),
                ('amount_minor', models.PositiveBigIntegerField()),
                ('key', models.CharField(default=bookings.models.base.new_token, editable=False, max_length=32)),
                ('nonce', models.CharField(blank=True, max_length=32)),
                ('provider_ref', models.CharField(blank=True, max_length=255, verbose_name="provider's refund")),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('handed_back_at', models.DateTimeField(null=True)),
                ('payment', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='refunds', to='bookings.payment')),
                ('staff', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='SandboxSession',
            fields=[
                ('id', models.CharField(default=bookings.models.base.new_token, max_length=32, primary_key=True, serialize=False)),
                ('key', models.CharField(max_length=32)),
                ('status', models.CharField(choices=[('open', 'Open'), ('paid', 'Paid'), ('declined', 'Declined'), ('closed', 'Closed')], default='open', max_length=10)),
                ('amount_minor', models.PositiveBigIntegerField()),
                ('currency', models.CharField(max_length=3)),
                ('card', models.CharField(blank=True, db_default='', default='', max_length=100)),
                ('description', models.TextField()),
                ('return_url', models.TextField()),
                ('cancel_url', models.TextField()),
                ('hold_ends_at', models.DateTimeField()),
                ('silent_until', models.DateTimeField(null=True)),
                ('news_due_at', models.DateTimeField(null=True)),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
            ],
            options={
                'indexes': [models.Index(condition=models.Q(('news_due_at__isnull', False)), fields=['news_due_at'], name='sandbox_news')],
                'constraints': [models.UniqueConstraint(fields=('key',), name='one_sandbox_session_per_key')],
            },
        ),
        migrations.CreateModel(
            name='SandboxRefund',
            fields=[
                ('id', models.CharField(default=bookings.models.base.new_token, max_length=32, primary_key=True, serialize=False)),
                ('key', models.CharField(max_length=32, unique=True)),
                ('amount_minor', models.PositiveBigIntegerField()),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('session', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='refunds', to='bookings.sandboxsession')),
            ],
        ),
        migrations.CreateModel(
            name='Taking',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('amount', models.PositiveIntegerField()),
                ('booking', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='takings', to='bookings.booking')),
                ('bucket', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='takings', to='bookings.bucket')),
            ],
        ),
        migrations.CreateModel(
            name='Ticket',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('code', models.CharField(default=bookings.models.base.new_ticket_code, editable=False, max_length=12)),
                ('status', models.CharField(choices=[('valid', 'Valid'), ('refunded', 'Refunded'), ('replaced', 'Replaced'), ('exchanged', 'Exchanged')], default='valid', max_length=10)),
                ('issued_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('voided_at', models.DateTimeField(blank=True, null=True)),
                ('holder_name', models.CharField(blank=True, max_length=200)),
                ('holder_email', models.EmailField(blank=True, max_length=254)),
                ('holder_token', models.CharField(blank=True, editable=False, max_length=32)),
                ('admitted_at', models.DateTimeField(blank=True, null=True)),
                ('booking', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='tickets', to='bookings.booking')),
                ('line', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='tickets', to='bookings.line')),
                ('place', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='tickets', to='bookings.place')),
            ],
            options={
                'ordering': ['line_id', 'id'],
            },
        ),
        migrations.CreateModel(
            name='Scan',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(max_length=64)),
                ('outcome', models.CharField(choices=[('admitted', 'Come in'), ('used', 'Already used'), ('full', 'No room'), ('wrong_show', 'Wrong show'), ('cancelled', 'Show cancelled'), ('refunded', 'Refunded'), ('replaced', 'Replaced'), ('exchanged', 'Exchanged'), ('unknown', 'Unknown code')], max_length=12)),
                ('door', models.CharField(max_length=40)),
                ('at', models.DateTimeField()),
                ('undone_at', models.DateTimeField(null=True)),
                ('earlier', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='bookings.scan')),
                ('line', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='scans', to='bookings.line')),
                ('show', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='scans', to='venues.show')),
                ('staff', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('ticket', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='scans', to='bookings.ticket')),
            ],
        ),
        migrations.CreateModel(
            name='Remedy',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('compensation_minor', models.PositiveBigIntegerField()),
                ('volunteered', models.BooleanField()),
                ('at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('card', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='remedies', to='bookings.giftcard')),
                ('staff', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('ticket', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='remedies', to='bookings.ticket')),
            ],
            options={
                'verbose_name_plural': 'remedies',
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Mail',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('due_at', models.DateTimeField(null=True)),
                ('leased_until', models.DateTimeField(null=True)),
                ('lease_token', models.PositiveIntegerField(default=0)),
                ('failures', models.PositiveIntegerField(default=0)),
                ('last_error', models.CharField(blank=True, max_length=300)),
                ('key', models.CharField(max_length=120)),
                ('kind', models.CharField(choices=[('confirmed', 'Tickets'), ('payment_returned', 'Payment returned'), ('refunded', 'Refund'), ('refund_failed', 'Refund failed'), ('show_cancelled', 'Show cancelled'), ('show_moved', 'Show moved'), ('reserved', 'Reservation with a pay link'), ('offered', 'Waitlist offer'), ('reseated', 'Moved to other seats'), ('found', 'Links to tickets'), ('passed_on', 'Ticket passed on'), ('taken_back', 'Ticket taken back'), ('volunteers', 'Call for volunteers'), ('compensated', 'Refund and compensation'), ('announcement', 'Message to everyone')], max_length=20)),
                ('status', models.CharField(choices=[('waiting', 'Waiting'), ('sent', 'Sent'), ('undeliverable', 'Undeliverable'), ('dropped', 'Given up by staff'), ('not_needed', 'Nothing to say')], default='waiting', max_length=14)),
                ('to', models.EmailField(max_length=254)),
                ('language', models.CharField(default='en', max_length=10)),
                ('amount_minor', models.PositiveBigIntegerField(default=0)),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('sent_at', models.DateTimeField(null=True)),
                ('announcement', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='bookings.announcement')),
                ('booking', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='mails', to='bookings.booking')),
                ('refund', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='bookings.refund')),
                ('ticket', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='bookings.ticket')),
            ],
            options={
                'verbose_name_plural': 'mail',
                'ordering': ['id'],
            },
        ),
        migrations.AddField(
            model_name='line',
            name='replaces',
            field=models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='bookings.ticket'),
        ),
        migrations.CreateModel(
            name='Variant',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(blank=True, max_length=60)),
                ('price_minor', models.PositiveBigIntegerField()),
                ('counter', models.OneToOneField(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='variant', to='bookings.counter')),
                ('extra', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='variants', to='bookings.extra')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='ExtraLine',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('price_minor', models.PositiveBigIntegerField()),
                ('tax_rate', models.DecimalField(decimal_places=2, max_digits=5)),
                ('tax_minor', models.PositiveBigIntegerField()),
                ('refunded', models.BooleanField(default=False)),
                ('refunded_at', models.DateTimeField(blank=True, null=True)),
                ('booking', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='extra_lines', to='bookings.booking')),
                ('variant', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='lines', to='bookings.variant')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Volunteer',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('compensation_minor', models.PositiveBigIntegerField()),
                ('at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('ticket', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, related_name='volunteer', to='bookings.ticket')),
            ],
        ),
        migrations.CreateModel(
            name='WaitlistEntry',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('token', models.CharField(default=bookings.models.base.new_token, editable=False, max_length=32)),
                ('status', models.CharField(choices=[('waiting', 'Waiting'), ('offered', 'Offered'), ('left', 'Left')], default='waiting', max_length=8)),
                ('size', models.PositiveSmallIntegerField()),
                ('language', models.CharField(default='en', max_length=10)),
                ('email', models.EmailField(max_length=254, verbose_name='e-mail')),
                ('email_key', models.CharField(max_length=300)),
                ('buyer', models.CharField(blank=True, max_length=32)),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('booking', models.OneToOneField(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='bookings.booking')),
                ('show', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='waitlist', to='venues.show')),
            ],
            options={
                'verbose_name_plural': 'waitlist',
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Admission',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('turn', models.PositiveBigIntegerField()),
                ('buyer', models.CharField(max_length=32)),
                ('entered_at', models.DateTimeField(null=True)),
                ('expires_at', models.DateTimeField()),
                ('ended_at', models.DateTimeField(null=True)),
                ('show', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='admissions', to='venues.show')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('show', 'turn'), name='one_admission_per_number'), models.UniqueConstraint(condition=models.Q(('ended_at__isnull', True)), fields=('show', 'buyer'), name='one_admission_per_buyer')],
            },
        ),
        migrations.AddIndex(
            model_name='booking',
            index=models.Index(fields=['show', 'buyer'], name='booking_by_buyer'),
        ),
        migrations.AddIndex(
            model_name='booking',
            index=models.Index(condition=models.Q(('status', 'held')), fields=['expires_at'], name='hold_by_deadline'),
        ),
        migrations.AddIndex(
            model_name='booking',
            index=models.Index(condition=models.Q(('status', 'held')), fields=['show', 'address'], name='hold_by_address'),
        ),
        migrations.AddIndex(
            model_name='booking',
            index=models.Index(condition=models.Q(('email_key', ''), _negated=True), fields=['email_key'], name='booking_by_person'),
        ),
        migrations.AddIndex(
            model_name='booking',
            index=models.Index(django.db.models.functions.text.Lower('email'), condition=models.Q(('email', ''), _negated=True), name='booking_by_email'),
        ),
        migrations.AddConstraint(
            model_name='booking',
            constraint=models.UniqueConstraint(fields=('token',), name='booking_token_is_random'),
        ),
        migrations.AddConstraint(
            model_name='booking',
            constraint=models.UniqueConstraint(fields=('reference',), name='booking_reference_is_random'),
        ),
        migrations.AddConstraint(
            model_name='booking',
            constraint=models.UniqueConstraint(condition=models.Q(('channel', 'web'), ('status', 'held'), models.Q(('buyer', ''), _negated=True)), fields=('show', 'buyer'), name='one_hold_per_buyer_and_show'),
        ),
        migrations.AddConstraint(
            model_name='booking',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('confirmed_at__isnull', True), ('status__in', ['held', 'expired', 'released'])), models.Q(('confirmed_at__isnull', False), ('status__in', ['confirmed', 'cancelled'])), _connector='OR'), name='booking_status_is_known'),
        ),
        migrations.AddConstraint(
            model_name='booking',
            constraint=models.CheckConstraint(condition=models.Q(('total_minor__gte', django.db.models.expressions.CombinedExpression(models.F('gift_minor'), '+', models.F('credit_minor')))), name='nothing_due_below_zero'),
        ),
        migrations.AddConstraint(
            model_name='bucket',
            constraint=models.CheckConstraint(condition=models.Q(('remaining__gte', 0)), name='no_count_below_zero'),
        ),
        migrations.AddConstraint(
            model_name='giftentry',
            constraint=models.UniqueConstraint(condition=models.Q(('nonce', ''), _negated=True), fields=('nonce',), name='one_entry_per_form'),
        ),
        migrations.AddConstraint(
            model_name='giftentry',
            constraint=models.CheckConstraint(condition=models.Q(('method', ''), models.Q(('kind__in', ['issued', 'adjusted']), ('staff__isnull', False)), _connector='OR'), name='gift_money_has_a_till'),
        ),
        migrations.AddConstraint(
            model_name='giftuse',
            constraint=models.UniqueConstraint(fields=('booking', 'card'), name='one_use_per_card'),
        ),
        migrations.AddIndex(
            model_name='payment',
            index=models.Index(condition=models.Q(('due_at__isnull', False)), fields=['due_at'], name='payments_due'),
        ),
        migrations.AddIndex(
            model_name='payment',
            index=models.Index(condition=models.Q(('review', ''), _negated=True), fields=['review'], name='payments_to_review'),
        ),
        migrations.AddIndex(
            model_name='payment',
            index=models.Index(condition=models.Q(('card', ''), _negated=True), fields=['card'], name='payment_by_card'),
        ),
        migrations.AddIndex(
            model_name='payment',
            index=models.Index(condition=models.Q(('paid_at__isnull', False)), fields=['paid_at'], name='payment_by_time'),
        ),
        migrations.AddConstraint(
            model_name='payment',
            constraint=models.UniqueConstraint(fields=('key',), name='payment_key_is_random'),
        ),
        migrations.AddConstraint(
            model_name='payment',
            constraint=models.UniqueConstraint(condition=models.Q(('charge_ref', ''), _negated=True), fields=('provider', 'charge_ref'), name='one_payment_per_charge'),
        ),
        migrations.AddConstraint(
            model_name='payment',
            constraint=models.CheckConstraint(condition=models.Q(('refunded_minor__lte', models.F('amount_minor'))), name='refunds_stay_within_the_payment'),
        ),
        migrations.AddConstraint(
            model_name='payment',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('paid_at__isnull', False), ('status', 'paid')), models.Q(('amount_minor', 0), ('applied', False), ('status__in', ['open', 'processing', 'failed', 'lapsed'])), _connector='OR'), name='only_paid_payments_hold_money'),
        ),
        migrations.AddConstraint(
            model_name='pendingerasure',
            constraint=models.UniqueConstraint(fields=('kind', 'row_id'), name='each_row_is_erased_once'),
        ),
        migrations.AddIndex(
            model_name='place',
            index=models.Index(condition=models.Q(('status', 'free')), fields=['show', 'zone', 'id'], name='free_places'),
        ),
        migrations.AddIndex(
            model_name='place',
            index=models.Index(condition=models.Q(('booking__isnull', False)), fields=['booking'], name='place_by_booking'),
        ),
        migrations.AddConstraint(
            model_name='place',
            constraint=models.UniqueConstraint(fields=('show', 'seat'), name='one_place_per_show_and_seat'),
        ),
        migrations.AddConstraint(
            model_name='place',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('block', ''), ('booking__isnull', True), ('status', 'free')), models.Q(('booking__isnull', False), ('status', 'held'), models.Q(('block', 'withdrawn'), _negated=True)), models.Q(('block', ''), ('booking__isnull', False), ('status', 'sold')), models.Q(('booking__isnull', True), ('status', 'blocked'), models.Q(('block', ''), _negated=True)), _connector='OR'), name='place_status_matches_owner'),
        ),
        migrations.AddIndex(
            model_name='placerequest',
            index=models.Index(condition=models.Q(('status', 'waiting')), fields=['show', 'id'], name='requests_waiting'),
        ),
        migrations.AddConstraint(
            model_name='placerequest',
            constraint=models.UniqueConstraint(condition=models.Q(('status', 'waiting')), fields=('show', 'buyer', 'choice', 'follows'), name='one_request_at_a_time'),
        ),
        migrations.AddConstraint(
            model_name='placerequest',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('booking__isnull', False), ('status', 'served')), models.Q(('booking__isnull', True), ('status__in', ['waiting', 'refused'])), _connector='OR'), name='served_requests_have_a_booking'),
        ),
        migrations.AddConstraint(
            model_name='promotion',
            constraint=models.CheckConstraint(condition=models.Q(('percent_off', 0), ('amount_off_minor', 0), _connector='OR'), name='percent_or_amount', violation_error_message='Give a percentage or an amount, not both.'),
        ),
        migrations.AddIndex(
            model_name='refund',
            index=models.Index(condition=models.Q(('due_at__isnull', False)), fields=['due_at'], name='refunds_due'),
        ),
        migrations.AddConstraint(
            model_name='refund',
            constraint=models.UniqueConstraint(fields=('key',), name='refund_key_is_random'),
        ),
        migrations.AddConstraint(
            model_name='refund',
            constraint=models.UniqueConstraint(condition=models.Q(('provider_ref', ''), _negated=True), fields=('payment', 'provider_ref'), name='one_record_per_provider_refund'),
        ),
        migrations.AddConstraint(
            model_name='refund',
            constraint=models.CheckConstraint(condition=models.Q(('amount_minor__gt', 0)), name='refund_is_not_empty'),
        ),
        migrations.AddConstraint(
            model_name='refund',
            constraint=models.CheckConstraint(condition=models.Q(('status__in', ['owed', 'sent', 'succeeded', 'failed', 'by_hand', 'replaced'])), name='refund_status_is_known'),
        ),
        migrations.AddConstraint(
            model_name='taking',
            constraint=models.UniqueConstraint(fields=('booking', 'bucket'), name='one_taking_per_bucket'),
        ),
        migrations.AddIndex(
            model_name='ticket',
            index=models.Index(django.db.models.functions.text.Lower('holder_email'), condition=models.Q(('holder_email', ''), _negated=True), name='ticket_by_holder'),
        ),
        migrations.AddConstraint(
            model_name='ticket',
            constraint=models.UniqueConstraint(fields=('code',), name='ticket_code_is_random'),
        ),
        migrations.AddConstraint(
            model_name='ticket',
            constraint=models.UniqueConstraint(condition=models.Q(('holder_token', ''), _negated=True), fields=('holder_token',), name='holder_token_is_random'),
        ),
        migrations.AddConstraint(
            model_name='ticket',
            constraint=models.UniqueConstraint(condition=models.Q(('status', 'valid')), fields=('place',), name='one_valid_ticket_per_place'),
        ),
        migrations.AddConstraint(
            model_name='ticket',
            constraint=models.UniqueConstraint(condition=models.Q(('status', 'valid')), fields=('line',), name='one_valid_ticket_per_line'),
        ),
        migrations.AddConstraint(
            model_name='ticket',
            constraint=models.CheckConstraint(condition=models.Q(('status__in', ['valid', 'refunded', 'replaced', 'exchanged'])), name='ticket_status_is_known'),
        ),
        migrations.AddIndex(
            model_name='scan',
            index=models.Index(condition=models.Q(('earlier__isnull', False)), fields=['earlier'], name='scan_by_earlier'),
        ),
        migrations.AddConstraint(
            model_name='scan',
            constraint=models.UniqueConstraint(fields=('key',), name='one_answer_per_scan'),
        ),
        migrations.AddConstraint(
            model_name='scan',
            constraint=models.UniqueConstraint(condition=models.Q(('outcome', 'admitted'), ('undone_at__isnull', True)), fields=('line',), name='one_admission_per_line'),
        ),
        migrations.AddConstraint(
            model_name='remedy',
            constraint=models.UniqueConstraint(fields=('ticket',), name='one_remedy_per_ticket'),
        ),
        migrations.AddIndex(
            model_name='mail',
            index=models.Index(condition=models.Q(('due_at__isnull', False)), fields=['due_at'], name='mail_due'),
        ),
        migrations.AddConstraint(
            model_name='mail',
            constraint=models.UniqueConstraint(fields=('key',), name='one_mail_per_occasion'),
        ),
        migrations.AddIndex(
            model_name='line',
            index=models.Index(condition=models.Q(('code__isnull', False)), fields=['code'], name='line_by_code'),
        ),
        migrations.AddConstraint(
            model_name='line',
            constraint=models.CheckConstraint(condition=models.Q(('fee_minor__lte', models.F('price_minor')), ('tax_minor__lte', models.F('price_minor'))), name='fee_and_tax_are_inside_the_price'),
        ),
        migrations.AddConstraint(
            model_name='variant',
            constraint=models.UniqueConstraint(fields=('extra', 'name'), name='one_variant_per_name'),
        ),
        migrations.AddConstraint(
            model_name='waitlistentry',
            constraint=models.UniqueConstraint(fields=('token',), name='waitlist_token_is_random'),
        ),
        migrations.AddConstraint(
            model_name='waitlistentry',
            constraint=models.UniqueConstraint(condition=models.Q(('status', 'waiting')), fields=('show', 'email_key'), name='one_wait_per_person'),
        ),
        migrations.AddConstraint(
            model_name='waitlistentry',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('booking__isnull', False), ('status', 'offered')), models.Q(('booking__isnull', True), ('status__in', ['waiting', 'left'])), _connector='OR'), name='offers_have_a_booking'),
        ),
        migrations.AddConstraint(
            model_name='waitlistentry',
            constraint=models.CheckConstraint(condition=models.Q(('size__gt', 0)), name='a_party_is_someone'),
        ),
    ]
