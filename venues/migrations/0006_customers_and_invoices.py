
import django.core.validators
import venues.models.fields
import venues.money
from decimal import Decimal
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('venues', '0005_price_lists_and_labels'),
    ]

    operations = [
        migrations.CreateModel(
            name='MembershipPlan',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100)),
                ('text', models.TextField(blank=True, help_text='What else members get. Plain text.', max_length=2000)),
                ('currency', models.CharField(default='EUR', max_length=3, validators=[venues.money.validate_currency])),
                ('price_minor', models.PositiveBigIntegerField(editable=False)),
                ('tax_rate', venues.models.fields.TaxRateField(decimal_places=4, default=Decimal('0'), max_digits=7, validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(100)], verbose_name='tax rate (%)')),
                ('months', models.PositiveSmallIntegerField(default=12, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(1200)], verbose_name='lasts (months)')),
                ('percent_off', models.DecimalField(decimal_places=2, default=Decimal('0'), max_digits=5, validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(100)])),
                ('early_days', models.PositiveSmallIntegerField(default=0, help_text="Members may book this long before a show's sale opens.", validators=[django.core.validators.MaxValueValidator(365)], verbose_name='books early by (days)')),
                ('tickets_per_show', models.PositiveSmallIntegerField(default=2, help_text='How many get the discount, and can be booked early.', validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(100)])),
                ('is_open', models.BooleanField(default=True, help_text='Members keep what they have bought.', verbose_name='on sale')),
                ('version', models.PositiveIntegerField(default=1, editable=False)),
            ],
            options={
                'verbose_name': 'membership',
                'ordering': ['id'],
            },
        ),
        migrations.AddField(
            model_name='organisersettings',
            name='invoice_footer',
            field=models.TextField(blank=True, db_default='', default='', help_text='Your bank account, and any tax or register numbers.', max_length=600, verbose_name='at the foot'),
        ),
        migrations.AddField(
            model_name='organisersettings',
            name='invoice_prefix',
            field=models.CharField(blank=True, db_default='', default='', help_text='Such as T-, to tell these invoices from your others.', max_length=12, validators=[django.core.validators.RegexValidator('\\A[A-Za-z0-9/_-]*\\Z', 'Use only letters, digits, / and -.')], verbose_name='before each number'),
        ),
        migrations.AddField(
            model_name='organisersettings',
            name='invoice_years',
            field=models.PositiveSmallIntegerField(db_default=10, default=10, help_text="An invoice keeps its buyer's name and address this long after the end of its year, even if they are erased.", validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(100)], verbose_name='keep for (years)'),
        ),
        migrations.AddField(
            model_name='organisersettings',
            name='news_wording',
            field=models.CharField(blank=True, db_default='', default='', help_text='The words beside an empty tick box at checkout, such as “Send me news of coming shows by e-mail.” Leave empty to ask no one.', max_length=300, verbose_name='consent to news'),
        ),
    ]
