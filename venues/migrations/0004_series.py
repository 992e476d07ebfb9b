import django.contrib.postgres.constraints
import django.contrib.postgres.fields
import django.core.validators
import django.db.models.deletion
import venues.models.programme
import venues.money
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('venues', '0003_details_version'),
    ]

    operations = [
        migrations.CreateModel(
            name='Fund',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100)),
                ('slug', models.SlugField(editable=False, max_length=120, unique=True)),
                ('text', models.TextField(blank=True, help_text='What the money does. Plain text.', max_length=5000)),
                ('currency', models.CharField(default='EUR', max_length=3, validators=[venues.money.validate_currency])),
                ('suggestions_minor', django.contrib.postgres.fields.ArrayField(base_field=models.PositiveBigIntegerField(), blank=True, default=list, editable=False, size=None)),
                ('is_open', models.BooleanField(default=True, verbose_name='takes donations')),
                ('at_checkout', models.BooleanField(default=True, help_text='Beside the Pay button, and never ticked in advance.', verbose_name='offered at checkout')),
                ('version', models.PositiveIntegerField(default=1, editable=False)),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Night',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('is_fixture', models.BooleanField(default=False)),
            ],
            options={
                'default_permissions': (),
            },
        ),
        migrations.CreateModel(
            name='Series',
            fields=[
                ('show_ptr', models.OneToOneField(auto_created=True, on_delete=django.db.models.deletion.CASCADE, parent_link=True, primary_key=True, serialize=False, to='venues.show')),
                ('kind', models.CharField(choices=[('season', 'Season ticket'), ('pass', 'Pass'), ('package', 'Package')], default='season', max_length=8)),
                ('package_size', models.PositiveSmallIntegerField(blank=True, help_text='Only for a package: how many productions its price is for.', null=True, validators=[django.core.validators.MinValueValidator(2), django.core.validators.MaxValueValidator(90)], verbose_name='productions in a package')),
                ('exchange_until_hours', models.PositiveSmallIntegerField(blank=True, help_text='For another date of the same production. Leave empty if only staff may exchange.', null=True, verbose_name='subscribers may exchange until (hours before)')),
            ],
            options={
                'verbose_name_plural': 'series',
            },
            bases=('venues.show',),
        ),
        migrations.RemoveConstraint(
            model_name='show',
            name='one_show_at_a_time',
        ),
        migrations.AddField(
            model_name='organisersettings',
            name='gift_card_amounts_minor',
            field=django.contrib.postgres.fields.ArrayField(base_field=models.PositiveBigIntegerField(), blank=True, db_default=[], default=list, editable=False, size=None),
        ),
        migrations.AddField(
            model_name='organisersettings',
            name='gift_card_currency',
            field=models.CharField(db_default='EUR', default='EUR', max_length=3, validators=[venues.money.validate_currency], verbose_name='currency'),
        ),
        migrations.AddField(
            model_name='show',
            name='is_series',
            field=models.BooleanField(db_default=False, default=False, editable=False),
        ),
        migrations.AddConstraint(
            model_name='show',
            constraint=django.contrib.postgres.constraints.ExclusionConstraint(condition=models.Q(models.Q(('status', 'cancelled'), _negated=True), ('is_series', False)), expressions=[('venue', '='), (venues.models.programme.Period('starts_at', 'ends_at'), '&&')], name='one_show_at_a_time', violation_error_message='The venue has another show at that time.'),
        ),
        migrations.AddField(
            model_name='night',
            name='show',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='in_series', to='venues.show'),
        ),
        migrations.AddConstraint(
            model_name='series',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('kind', 'package'), ('package_size__isnull', False)), models.Q(('kind__in', ['season', 'pass']), ('package_size__isnull', True)), _connector='OR'), name='only_packages_have_a_size', violation_error_message='Only a package has a number of productions, and it needs one.'),
        ),
        migrations.AddField(
            model_name='night',
            name='series',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='nights', to='venues.series'),
        ),
        migrations.AddConstraint(
            model_name='night',
            constraint=models.UniqueConstraint(fields=('series', 'show'), name='show_is_once_in_a_series'),
        ),
    ]
