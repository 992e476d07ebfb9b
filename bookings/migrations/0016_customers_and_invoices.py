
import bookings.models.base
import django.db.models.deletion
import django.db.models.functions.datetime
import django.db.models.functions.text
import uuid
import venues.models.fields
from decimal import Decimal
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('bookings', '0015_tiers_and_accounts'),
        ('venues', '0006_customers_and_invoices'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='ImportedTicket',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(max_length=32)),
                ('barcode', models.CharField(blank=True, max_length=200)),
            ],
            options={
                'default_permissions': (),
            },
        ),
        migrations.CreateModel(
            name='Invoice',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('serial', models.PositiveIntegerField(unique=True)),
                ('number', models.CharField(max_length=30)),
                ('issued_on', models.DateField(verbose_name='issued')),
                ('due_on', models.DateField(null=True, verbose_name='due')),
                ('language', models.CharField(max_length=10)),
                ('currency', models.CharField(max_length=3)),
                ('total_minor', models.BigIntegerField()),
                ('on_account_minor', models.BigIntegerField()),
                ('covered_minor', models.PositiveBigIntegerField(default=0)),
                ('charges', models.JSONField()),
                ('seller', models.TextField()),
                ('footer', models.TextField(blank=True)),
                ('buyer_name', models.CharField(blank=True, max_length=200)),
                ('buyer_address', models.TextField(blank=True, max_length=400)),
                ('buyer_tax_number', models.CharField(blank=True, max_length=40)),
                ('buyer_reference', models.CharField(blank=True, max_length=60)),
            ],
            options={
                'ordering': ['serial'],
                'permissions': [('record_payment', 'Can record payments of invoices')],
                'default_permissions': ('view', 'add'),
            },
        ),
        migrations.CreateModel(
            name='Membership',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('starts_at', models.DateTimeField()),
                ('ends_at', models.DateTimeField()),
                ('is_refunded', models.BooleanField(default=False)),
                ('remind_at', models.DateTimeField(null=True)),
            ],
            options={
                'verbose_name': 'member',
                'ordering': ['ends_at', 'id'],
                'default_permissions': (),
            },
        ),
        migrations.CreateModel(
            name='Question',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('label', models.CharField(max_length=150, verbose_name='question')),
                ('hint', models.CharField(blank=True, help_text='Shown under the question.', max_length=200)),
                ('kind', models.CharField(choices=[('text', 'Text'), ('choice', 'Choice'), ('yes_no', 'Yes or no'), ('name', 'The name on the ticket')], default='text', max_length=8, verbose_name='answer')),
                ('options', models.TextField(blank=True, help_text='For a choice: one on each line.', max_length=3000)),
                ('per_ticket', models.BooleanField(default=False, help_text='Otherwise it is asked once for each order.', verbose_name='ask for each ticket')),
                ('is_required', models.BooleanField(default=False, help_text='The box office may leave it out.', verbose_name='required')),
                ('at_door', models.BooleanField(default=False, verbose_name='show the answer at the door')),
                ('is_asked', models.BooleanField(default=True, help_text='Untick to stop. Its answers are kept.', verbose_name='ask it')),
                ('position', models.PositiveSmallIntegerField(default=0, help_text='Lower numbers are asked first.')),
                ('version', models.PositiveIntegerField(default=1, editable=False)),
            ],
            options={
                'ordering': ['position', 'id'],
            },
        ),
        migrations.CreateModel(
            name='Upload',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('filename', models.CharField(max_length=255)),
                ('content', models.BinaryField()),
                ('options', models.JSONField(default=dict)),
                ('report', models.JSONField(default=dict)),
                ('status', models.CharField(choices=[('preview', 'Preview'), ('running', 'Running'), ('done', 'Done')], default='preview', max_length=8)),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
            ],
            options={
                'permissions': [('import_sales', 'Can import from another system')],
                'default_permissions': (),
            },
        ),
        migrations.AddField(
            model_name='booking',
            name='is_withheld',
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name='item',
            name='plan',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='items', to='venues.membershipplan'),
        ),
        migrations.AddField(
            model_name='item',
            name='tax_rate',
            field=venues.models.fields.TaxRateField(db_default=Decimal('0'), decimal_places=4, default=Decimal('0'), max_digits=7),
        ),
        migrations.AddField(
            model_name='line',
            name='guest_name',
            field=models.CharField(blank=True, db_default='', default='', max_length=200),
        ),
        migrations.AddField(
            model_name='line',
            name='is_free',
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name='order',
            name='old_reference',
            field=models.CharField(blank=True, db_default='', default='', max_length=60),
        ),
        migrations.AddField(
            model_name='promotion',
            name='plan',
            field=models.OneToOneField(editable=False, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='promotion', to='venues.membershipplan'),
        ),
        migrations.AddField(
            model_name='subscription',
            name='former_order',
            field=models.OneToOneField(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='former_subscription', to='bookings.order'),
        ),
        migrations.AlterField(
            model_name='accountcode',
            name='account',
            field=models.CharField(choices=[('online', 'Payment provider'), ('cash', 'Cash'), ('terminal', 'Card terminal'), ('by_hand', 'Online payments paid back by hand'), ('transfer', 'Bank'), ('previous', 'Brought over from the previous system'), ('old_back', "Previous system's sales paid back by hand"), ('invoice', 'Owed to you on invoices'), ('advance', 'Advance sales'), ('gift', 'Gift cards and credit'), ('owed', 'Refunds to hand back'), ('tax', 'Tax'), ('tickets', 'Tickets'), ('fees', 'Booking fees'), ('extras', 'Extras'), ('by_amount', 'Refunds by amount'), ('donations', 'Donations'), ('memberships', 'Memberships'), ('given', 'Credit given away'), ('lost', 'Money lost')], max_length=12, primary_key=True, serialize=False),
        ),
        migrations.AlterField(
            model_name='booking',
            name='channel',
            field=models.CharField(choices=[('web', 'Web'), ('counter', 'Counter'), ('phone', 'Phone'), ('waitlist', 'Waitlist'), ('renewal', 'Renewal'), ('import', 'Previous system')], default='web', max_length=12),
        ),
        migrations.AlterField(
            model_name='giftcard',
            name='code',
            field=models.CharField(default=bookings.models.base.new_gift_code, editable=False, max_length=40),
        ),
        migrations.AlterField(
            model_name='giftentry',
            name='kind',
            field=models.CharField(choices=[('issued', 'Issued'), ('adjusted', 'Adjusted'), ('bought', 'Bought'), ('imported', 'From the previous system'), ('purchase_back', 'Purchase refunded'), ('compensation', 'Compensation'), ('reserved', 'Used for a booking'), ('returned', 'Returned from a hold'), ('refunded', 'Refunded')], max_length=14),
        ),
        migrations.AlterField(
            model_name='item',
            name='kind',
            field=models.CharField(choices=[('gift_card', 'Gift card'), ('donation', 'Donation'), ('cash_out', 'Gift card paid out'), ('membership', 'Membership'), ('invoice', 'Payment of an invoice')], max_length=12),
        ),
        migrations.AlterField(
            model_name='mail',
            name='kind',
            field=models.CharField(choices=[('confirmed', 'Tickets'), ('payment_returned', 'Payment returned'), ('refunded', 'Refund'), ('refund_failed', 'Refund failed'), ('show_cancelled', 'Show cancelled'), ('show_moved', 'Show moved'), ('show_changed', "Show's details changed"), ('reserved', 'Reservation with a pay link'), ('waitlisted', 'Place on the waitlist'), ('over_limit', 'Off the waitlist: over the limit'), ('offered', 'Waitlist offer'), ('reseated', 'Moved to other seats'), ('found', 'Links to tickets'), ('passed_on', 'Ticket passed on'), ('taken_back', 'Ticket taken back'), ('back_with_buyer', 'Ticket back with the buyer'), ('pass_bounced', 'Passed-on ticket not delivered'), ('volunteers', 'Call for volunteers'), ('compensated', 'Refund and compensation'), ('announcement', 'Message to everyone'), ('reminder', 'Reminder'), ('renewal', 'Offer to renew'), ('fixture', 'Added to the season'), ('new_code', 'Season ticket replaced'), ('sign_in', 'Link to sign in'), ('consent', 'Link to confirm consent to news'), ('membership_ends', 'Offer to renew a membership'), ('invoice', 'Invoice or credit note'), ('invoice_paid', 'Payment of an invoice')], max_length=20),
        ),
        migrations.AlterField(
            model_name='payment',
            name='method',
            field=models.CharField(choices=[('online', 'Online'), ('cash', 'Cash'), ('terminal', 'Card terminal'), ('gift', 'Gift card'), ('invoice', 'On invoice'), ('transfer', 'Bank transfer'), ('previous', 'Paid in the previous system')], default='online', max_length=12),
        ),
        migrations.AlterField(
            model_name='refund',
            name='method',
            field=models.CharField(choices=[('online', 'Online'), ('cash', 'Cash'), ('terminal', 'Card terminal'), ('gift', 'Gift card'), ('invoice', 'On invoice'), ('transfer', 'Bank transfer'), ('previous', 'Paid in the previous system')], max_length=12),
        ),
        migrations.AlterField(
            model_name='refund',
            name='reason',
            field=models.CharField(choices=[('too_late', 'The payment arrived after the hold had ended, and the places had gone.'), ('changed', 'The payment was for an earlier choice of tickets.'), ('duplicate', 'The booking had already been paid.'), ('wrong_amount', 'The amount paid was not the amount due.'), ('over_limit', 'These tickets would have gone over the limit per person.'), ('show_cancelled', 'The show was cancelled.'), ('exchange', 'The tickets were exchanged for cheaper ones.'), ('not_exchanged', 'The tickets to be exchanged had been used or changed meanwhile.'), ('oversold', 'There was no room for you, and we are sorry.'), ('buyer', 'You cancelled the booking.'), ('staff', 'The box office made a refund.'), ('outside', 'The organiser made a refund.'), ('dispute', 'The payment was disputed at your bank.'), ('paid_too_much', 'More was paid than the invoice comes to.')], max_length=20),
        ),
        migrations.CreateModel(
            name='Answer',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('text', models.CharField(max_length=300)),
                ('booking', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='answers', to='bookings.booking')),
                ('line', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='answers', to='bookings.line')),
            ],
            options={
                'ordering': ['id'],
                'default_permissions': (),
            },
        ),
        migrations.CreateModel(
            name='Billing',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('token', models.CharField(default=bookings.models.base.new_token, editable=False, max_length=32)),
                ('email', models.EmailField(blank=True, max_length=254, verbose_name='e-mail')),
                ('is_stale', models.BooleanField(default=False)),
                ('order', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, related_name='billing', to='bookings.order')),
            ],
            options={
                'default_permissions': (),
            },
        ),
        migrations.CreateModel(
            name='Customer',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(blank=True, max_length=200)),
                ('email', models.EmailField(blank=True, max_length=254, verbose_name='e-mail')),
                ('phone', models.CharField(blank=True, max_length=40)),
                ('address', models.TextField(blank=True, max_length=400)),
                ('access_needs', models.TextField(blank=True, help_text='The customer can read this.', max_length=500)),
                ('notes', models.TextField(blank=True, help_text='For staff, but part of the data that they can ask for.', max_length=2000)),
                ('language', models.CharField(default='en', max_length=10)),
                ('token', models.CharField(default=bookings.models.base.new_token, editable=False, max_length=32)),
                ('login_key', models.CharField(default=bookings.models.base.new_token, editable=False, max_length=32)),
                ('changed_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), editable=False)),
                ('version', models.PositiveIntegerField(default=1, editable=False)),
                ('merged_into', models.ForeignKey(db_index=False, editable=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='duplicates', to='bookings.customer')),
            ],
            options={
                'permissions': [('merge_customer', 'Can merge customers'), ('export_consent', 'Can download the list of those who want news')],
                'default_permissions': ('view', 'add', 'change'),
            },
        ),
        migrations.CreateModel(
            name='Consent',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('is_given', models.BooleanField()),
                ('wording', models.CharField(blank=True, max_length=500)),
                ('source', models.CharField(choices=[('link', 'By a mailed link'), ('account', 'Signed in'), ('staff', 'Told to staff'), ('import', 'In the previous system'), ('erasure', 'Asked to be erased')], max_length=8)),
                ('at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('staff', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('customer', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='consents', to='bookings.customer')),
            ],
            options={
                'ordering': ['id'],
                'default_permissions': (),
            },
        ),
        migrations.AddField(
            model_name='giftcard',
            name='customer',
            field=models.ForeignKey(editable=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='cards', to='bookings.customer'),
        ),
        migrations.AddField(
            model_name='mail',
            name='customer',
            field=models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='bookings.customer'),
        ),
        migrations.AddField(
            model_name='order',
            name='customer',
            field=models.ForeignKey(blank=True, db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='orders', to='bookings.customer'),
        ),
        migrations.AddIndex(
            model_name='order',
            index=models.Index(condition=models.Q(('customer__isnull', False)), fields=['customer'], name='order_by_customer'),
        ),
        migrations.AddIndex(
            model_name='order',
            index=models.Index(django.db.models.functions.text.Upper('old_reference'), condition=models.Q(('old_reference', ''), _negated=True), name='order_by_old_name'),
        ),
        migrations.AddField(
            model_name='importedticket',
            name='season_ticket',
            field=models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='bookings.seasonticket'),
        ),
        migrations.AddField(
            model_name='importedticket',
            name='show',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='venues.show'),
        ),
        migrations.AddField(
            model_name='importedticket',
            name='ticket',
            field=models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='bookings.ticket'),
        ),
        migrations.AddField(
            model_name='invoice',
            name='billing',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='invoices', to='bookings.billing'),
        ),
        migrations.AddField(
            model_name='invoice',
            name='corrects',
            field=models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='bookings.invoice'),
        ),
        migrations.AddField(
            model_name='invoice',
            name='staff',
            field=models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddField(
            model_name='mail',
            name='invoice',
            field=models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='bookings.invoice'),
        ),
        migrations.AddField(
            model_name='membership',
            name='customer',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='memberships', to='bookings.customer'),
        ),
        migrations.AddField(
            model_name='membership',
            name='item',
            field=models.OneToOneField(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='membership', to='bookings.item'),
        ),
        migrations.AddField(
            model_name='membership',
            name='plan',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='memberships', to='venues.membershipplan'),
        ),
        migrations.AddField(
            model_name='question',
            name='productions',
            field=models.ManyToManyField(blank=True, help_text='Choose none to ask at every show.', related_name='+', to='venues.production'),
        ),
        migrations.AddField(
            model_name='answer',
            name='question',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='answers', to='bookings.question'),
        ),
        migrations.AddField(
            model_name='upload',
            name='staff',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddIndex(
            model_name='billing',
            index=models.Index(condition=models.Q(('is_stale', True)), fields=['id'], name='billings_to_update'),
        ),
        migrations.AddIndex(
            model_name='billing',
            index=models.Index(django.db.models.functions.text.Lower('email'), condition=models.Q(('email', ''), _negated=True), name='billing_by_email'),
        ),
        migrations.AddConstraint(
            model_name='billing',
            constraint=models.UniqueConstraint(fields=('token',), name='billing_token_is_random'),
        ),
        migrations.AddIndex(
            model_name='customer',
            index=models.Index(condition=models.Q(('merged_into__isnull', False)), fields=['merged_into'], name='customer_by_survivor'),
        ),
        migrations.AddConstraint(
            model_name='customer',
            constraint=models.UniqueConstraint(django.db.models.functions.text.Lower('email'), condition=models.Q(('email', ''), _negated=True), name='one_customer_per_address'),
        ),
        migrations.AddConstraint(
            model_name='importedticket',
            constraint=models.UniqueConstraint(fields=('show', 'key'), name='each_line_is_imported_once'),
        ),
        migrations.AddConstraint(
            model_name='importedticket',
            constraint=models.UniqueConstraint(condition=models.Q(('barcode', ''), _negated=True), fields=('barcode', 'show'), name='one_ticket_per_old_barcode'),
        ),
        migrations.AddIndex(
            model_name='membership',
            index=models.Index(condition=models.Q(('remind_at__isnull', False)), fields=['remind_at'], name='members_to_remind'),
        ),
        migrations.AddConstraint(
            model_name='membership',
            constraint=models.CheckConstraint(condition=models.Q(('ends_at__gt', models.F('starts_at'))), name='membership_ends_after_its_start'),
        ),
        migrations.AddConstraint(
            model_name='answer',
            constraint=models.UniqueConstraint(condition=models.Q(('line', None)), fields=('booking', 'question'), name='one_answer_per_booking'),
        ),
        migrations.AddConstraint(
            model_name='answer',
            constraint=models.UniqueConstraint(fields=('booking', 'question', 'line'), name='one_answer_per_ticket'),
        ),
    ]
