import django.contrib.postgres.constraints
import django.core.validators
import django.db.models.deletion
import django.db.models.functions.datetime
import django.db.models.functions.text
import uuid
import venues.models.programme
import venues.money
import venues.times
from decimal import Decimal
from django.contrib.postgres.operations import BtreeGistExtension
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        BtreeGistExtension(),
        migrations.CreateModel(
            name='Picture',
            fields=[
                ('digest', models.CharField(max_length=64, primary_key=True, serialize=False)),
                ('content_type', models.CharField(max_length=40)),
                ('content', models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name='TicketType',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(help_text='Adult, Child, Student…', max_length=60, unique=True)),
                ('position', models.PositiveSmallIntegerField(default=0, help_text='Lower comes first. Buyers get the first type unless they choose another.')),
                ('needs_code', models.BooleanField(default=False, help_text='Sold only at the box office, or with a code that unlocks it.')),
                ('version', models.PositiveIntegerField(default=1, editable=False)),
            ],
            options={
                'ordering': ['position', 'id'],
            },
        ),
        migrations.CreateModel(
            name='OrganiserSettings',
            fields=[
                ('id', models.PositiveSmallIntegerField(default=1, editable=False, primary_key=True, serialize=False)),
                ('name', models.CharField(blank=True, max_length=80)),
                ('logo', models.BinaryField(default=b'')),
                ('accent', models.CharField(default='#a3203a', help_text='It is made darker on light pages, and lighter on dark ones, as far as reading needs.', max_length=7, validators=[django.core.validators.RegexValidator('\\A#[0-9a-fA-F]{6}\\Z', 'Write the colour like #1f6f8b.')], verbose_name='accent colour')),
                ('email', models.EmailField(blank=True, help_text="Replies to the site's mail go here.", max_length=254, verbose_name='e-mail')),
                ('phone', models.CharField(blank=True, max_length=40)),
                ('address', models.CharField(blank=True, help_text='On one line. Add a tax number if receipts need one.', max_length=300)),
                ('terms', models.TextField(blank=True, help_text='Plain text. An empty line starts a new paragraph, and a line that starts with # is a heading.', max_length=100000)),
                ('privacy', models.TextField(blank=True, help_text='Plain text. An empty line starts a new paragraph, and a line that starts with # is a heading.', max_length=100000, verbose_name='privacy notice')),
                ('retention_days', models.PositiveIntegerField(blank=True, help_text="Buyers' names and addresses are erased this long after their show ends. Past shows are erased as soon as you save, and it cannot be undone. Leave empty to keep them.", null=True, validators=[django.core.validators.MinValueValidator(7), django.core.validators.MaxValueValidator(36500)], verbose_name='erase after (days)')),
                ('version', models.PositiveIntegerField(default=1, editable=False)),
            ],
            options={
                'verbose_name': 'organiser',
                'verbose_name_plural': 'settings',
                'default_permissions': ('view', 'change'),
                'constraints': [models.CheckConstraint(condition=models.Q(('id', 1)), name='one_organiser')],
            },
        ),
        migrations.CreateModel(
            name='Production',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('title', models.CharField(max_length=200)),
                ('summary', models.CharField(blank=True, help_text='One line for the programme page.', max_length=300)),
                ('text', models.TextField(blank=True, help_text='Plain text. An empty line starts a new paragraph.')),
                ('version', models.PositiveIntegerField(default=1, editable=False)),
                ('picture', models.ForeignKey(blank=True, editable=False, null=True, on_delete=django.db.models.deletion.SET_NULL, to='venues.picture')),
            ],
            options={
                'ordering': ['title'],
            },
        ),
        migrations.CreateModel(
            name='Venue',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200)),
                ('address', models.CharField(blank=True, max_length=300)),
                ('timezone', models.CharField(default='UTC', max_length=64, validators=[venues.times.validate_timezone], verbose_name='time zone')),
                ('shapes', models.JSONField(blank=True, default=list, editable=False)),
                ('plan_version', models.PositiveIntegerField(default=1, editable=False)),
                ('version', models.PositiveIntegerField(default=1, editable=False)),
            ],
            options={
                'ordering': ['name'],
                'constraints': [models.UniqueConstraint(django.db.models.functions.text.Lower('name'), name='venue_name_is_unique', violation_error_message='There is already a venue with this name.')],
            },
        ),
        migrations.CreateModel(
            name='Show',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('slug', models.SlugField(max_length=120, unique=True)),
                ('status', models.CharField(choices=[('draft', 'Draft'), ('published', 'Published'), ('cancelled', 'Cancelled')], default='draft', editable=False, max_length=12)),
                ('starts_at', models.DateTimeField(verbose_name='starts')),
                ('ends_at', models.DateTimeField(verbose_name='ends')),
                ('sale_opens_at', models.DateTimeField(blank=True, help_text='Leave empty to sell as soon as it is published.', null=True, verbose_name='sale opens')),
                ('sale_closes_at', models.DateTimeField(blank=True, help_text='Leave empty to sell until the show starts.', null=True, verbose_name='sale closes')),
                ('currency', models.CharField(default='EUR', max_length=3, validators=[venues.money.validate_currency])),
                ('tax_rate', models.DecimalField(decimal_places=2, default=Decimal('0'), help_text='Included in the prices.', max_digits=5, validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(100)], verbose_name='tax rate (%)')),
                ('hold_seconds', models.PositiveIntegerField(default=600, help_text='How long chosen places are kept while the buyer pays.', validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(43200)], verbose_name='hold time (seconds)')),
                ('max_tickets', models.PositiveSmallIntegerField(default=10, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(100)], verbose_name='tickets per booking')),
                ('max_per_person', models.PositiveSmallIntegerField(blank=True, help_text='Across bookings, counted by browser, e-mail address and card. Leave empty for no limit.', null=True, validators=[django.core.validators.MinValueValidator(1)], verbose_name='tickets per person')),
                ('max_holds_per_address', models.PositiveIntegerField(blank=True, default=100, help_text='At one time. A school or a mobile network can be one address. Leave empty for no limit.', null=True, validators=[django.core.validators.MinValueValidator(1)], verbose_name='holds per network address')),
                ('queue_capacity', models.PositiveIntegerField(blank=True, help_text='Others wait in a queue. Leave empty for no waiting room.', null=True, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(150000)], verbose_name='buyers shopping at once')),
                ('queue_per_minute', models.PositiveIntegerField(blank=True, help_text='Leave empty to let them in as fast as there is room.', null=True, validators=[django.core.validators.MinValueValidator(1)], verbose_name='buyers let in per minute')),
                ('queue_paused', models.BooleanField(default=False, verbose_name='let no one in for now')),
                ('queue_proof_of_work', models.BooleanField(default=False, help_text='Makes joining thousands of times costly for a bot. Buyers then need JavaScript.', verbose_name='proof of work before joining')),
                ('ordered_allocation', models.BooleanField(default=False, help_text='No seat map: requests get the best places left, strictly in order of arrival.')),
                ('avoid_single_seats', models.BooleanField(default=False, help_text='Refuse a choice that leaves one seat on its own, unless there is no other way.')),
                ('offer_minutes', models.PositiveIntegerField(blank=True, default=240, help_text='Leave empty for no waitlist.', null=True, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(10080)], verbose_name='waitlist offers last (minutes)')),
                ('cancel_until_hours', models.PositiveSmallIntegerField(blank=True, help_text='They get a full refund. Leave empty if only staff may cancel.', null=True, verbose_name='buyers may cancel until (hours before)')),
                ('schedule_version', models.PositiveIntegerField(default=0, editable=False)),
                ('version', models.PositiveIntegerField(default=1, editable=False)),
                ('stock_version', models.PositiveIntegerField(default=0, editable=False)),
                ('production', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='shows', to='venues.production')),
                ('venue', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='shows', to='venues.venue')),
            ],
            options={
                'ordering': ['starts_at', 'id'],
            },
        ),
        migrations.CreateModel(
            name='Section',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100)),
                ('venue', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='sections', to='venues.venue')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='PlanProposal',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('plan_version', models.PositiveIntegerField()),
                ('filename', models.CharField(blank=True, max_length=255)),
                ('packed', models.BinaryField()),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('applied_at', models.DateTimeField(blank=True, null=True)),
                ('venue', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='plan_proposals', to='venues.venue')),
            ],
            options={
                'default_permissions': (),
            },
        ),
        migrations.CreateModel(
            name='Zone',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100)),
                ('colour', models.CharField(default='#3b7dd8', max_length=7, validators=[django.core.validators.RegexValidator('\\A#[0-9a-fA-F]{6}\\Z', 'Give a colour such as #3b7dd8.')])),
                ('standing_capacity', models.PositiveIntegerField(blank=True, help_text='How many people may stand here. Leave empty for a zone of seats.', null=True, validators=[django.core.validators.MaxValueValidator(150000)])),
                ('for_sale', models.BooleanField(default=True, help_text='Untick for house seats and the like.')),
                ('venue', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='zones', to='venues.venue')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='StandingRoom',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('capacity', models.PositiveIntegerField(validators=[django.core.validators.MaxValueValidator(150000)])),
                ('allowance', models.PositiveIntegerField(db_default=0, default=0)),
                ('compensation_minor', models.PositiveBigIntegerField(db_default=0, default=0)),
                ('volunteers_asked', models.BooleanField(db_default=False, default=False)),
                ('show', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='standing_rooms', to='venues.show')),
                ('zone', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='venues.zone')),
            ],
        ),
        migrations.CreateModel(
            name='Seat',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('row', models.CharField(blank=True, max_length=30)),
                ('number', models.CharField(max_length=30)),
                ('row_label', models.CharField(blank=True, max_length=100)),
                ('seat_label', models.CharField(blank=True, max_length=100)),
                ('x', models.FloatField()),
                ('y', models.FloatField()),
                ('access', models.CharField(blank=True, choices=[('', 'Ordinary'), ('wheelchair', 'Wheelchair space'), ('companion', 'Companion seat')], max_length=12)),
                ('restricted_view', models.BooleanField(default=False)),
                ('sequence', models.PositiveIntegerField(default=0)),
                ('run', models.PositiveIntegerField(default=0)),
                ('distance', models.FloatField(default=0)),
                ('retired', models.BooleanField(default=False)),
                ('section', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='seats', to='venues.section')),
                ('zone', models.ForeignKey(on_delete=django.db.models.deletion.RESTRICT, related_name='seats', to='venues.zone')),
            ],
        ),
        migrations.CreateModel(
            name='Price',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('amount_minor', models.PositiveBigIntegerField()),
                ('fee_minor', models.PositiveBigIntegerField(default=0)),
                ('show', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='prices', to='venues.show')),
                ('ticket_type', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='prices', to='venues.tickettype')),
                ('zone', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='prices', to='venues.zone')),
            ],
        ),
        migrations.AddConstraint(
            model_name='show',
            constraint=models.CheckConstraint(condition=models.Q(('ends_at__gt', models.F('starts_at'))), name='show_ends_after_it_starts', violation_error_message='The show must end after it starts.'),
        ),
        migrations.AddConstraint(
            model_name='show',
            constraint=models.CheckConstraint(condition=models.Q(('sale_closes_at__gt', models.F('sale_opens_at'))), name='sale_closes_after_it_opens', violation_error_message='The sale must close after it opens.'),
        ),
        migrations.AddConstraint(
            model_name='show',
            constraint=django.contrib.postgres.constraints.ExclusionConstraint(condition=models.Q(('status', 'cancelled'), _negated=True), expressions=[('venue', '='), (venues.models.programme.Period('starts_at', 'ends_at'), '&&')], name='one_show_at_a_time', violation_error_message='The venue has another show at that time.'),
        ),
        migrations.AddConstraint(
            model_name='section',
            constraint=models.UniqueConstraint(fields=('venue', 'name'), name='one_section_per_name'),
        ),
        migrations.AddConstraint(
            model_name='zone',
            constraint=models.UniqueConstraint(fields=('venue', 'name'), name='one_zone_per_name'),
        ),
        migrations.AddConstraint(
            model_name='standingroom',
            constraint=models.UniqueConstraint(fields=('show', 'zone'), name='one_capacity_per_zone'),
        ),
        migrations.AddConstraint(
            model_name='standingroom',
            constraint=models.CheckConstraint(condition=models.Q(('allowance', 0), ('compensation_minor__gt', 0), _connector='OR'), name='no_overselling_without_a_remedy'),
        ),
        migrations.AddConstraint(
            model_name='seat',
            constraint=models.UniqueConstraint(fields=('section', 'row', 'number'), name='one_seat_per_row_and_number'),
        ),
        migrations.AddConstraint(
            model_name='seat',
            constraint=models.CheckConstraint(condition=models.Q(('number', ''), _negated=True), name='seat_has_a_number'),
        ),
        migrations.AddConstraint(
            model_name='price',
            constraint=models.UniqueConstraint(fields=('show', 'zone', 'ticket_type'), name='one_price_per_zone_and_type', violation_error_message='This zone already has a price for this ticket type.'),
        ),
        migrations.AddConstraint(
            model_name='price',
            constraint=models.CheckConstraint(condition=models.Q(('fee_minor__lte', models.F('amount_minor'))), name='fee_is_inside_the_price', violation_error_message='The fee is part of the price, so it cannot be larger.'),
        ),
    ]
