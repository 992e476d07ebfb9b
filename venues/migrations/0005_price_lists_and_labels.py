from typing import Any

import django.core.validators
import django.db.models.deletion
import venues.models.programme
import venues.money
from django.db import migrations, models

from venues.slugs import slug_of, unused_slug


def name_productions(apps: Any, schema_editor: Any) -> None:
    productions = apps.get_model("venues", "Production").objects.using(schema_editor.connection.alias)
    for production in productions.order_by("id"):
        # A series' own production has no page, and must not take the name of one that has.
        is_series = production.shows.filter(is_series=True).exists()
        base = "series" if is_series else slug_of(production.title)[:90].strip("-") or "production"
        productions.filter(id=production.id).update(slug=unused_slug(base, productions))
    schema_editor.execute("SET CONSTRAINTS ALL IMMEDIATE")


class Migration(migrations.Migration):

    dependencies = [
        ('venues', '0004_series'),
    ]

    operations = [
        migrations.CreateModel(
            name='Label',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(help_text='Preview, Captioned, Relaxed…', max_length=40, unique=True)),
                ('description', models.CharField(blank=True, help_text='What it means. Buyers read it beside the dates.', max_length=200)),
                ('version', models.PositiveIntegerField(default=1, editable=False)),
            ],
            options={
                'ordering': ['name'],
            },
        ),
        migrations.AddField(
            model_name='production',
            name='reminder_hours',
            field=models.PositiveSmallIntegerField(blank=True, help_text='Everyone with a ticket gets one mail before each show. Leave empty for none.', null=True, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(720)], verbose_name='remind (hours before)'),
        ),
        migrations.AddField(
            model_name='production',
            name='reminder_text',
            field=models.TextField(blank=True, db_default='', default='', help_text='Such as when the doors open. Plain text.', max_length=5000, verbose_name='what the reminder adds'),
        ),
        migrations.AddField(
            model_name='production',
            name='slug',
            field=models.SlugField(max_length=120, null=True, db_index=False),
        ),
        migrations.RunPython(name_productions, migrations.RunPython.noop),
        migrations.AlterField(
            model_name='production',
            name='slug',
            field=models.SlugField(default=venues.models.programme.random_slug, max_length=120, unique=True, verbose_name='web address'),
        ),
        migrations.AddField(
            model_name='show',
            name='group_percent',
            field=models.PositiveSmallIntegerField(blank=True, null=True, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(100)], verbose_name='group discount (%)'),
        ),
        migrations.AddField(
            model_name='show',
            name='group_size',
            field=models.PositiveSmallIntegerField(blank=True, help_text='In one booking. Free tickets do not count. Leave empty for no group discount.', null=True, validators=[django.core.validators.MinValueValidator(2), django.core.validators.MaxValueValidator(100)], verbose_name='group discount from (tickets)'),
        ),
        migrations.AddField(
            model_name='show',
            name='has_own_prices',
            field=models.BooleanField(db_default=False, default=False, editable=False),
        ),
        migrations.AddField(
            model_name='tickettype',
            name='is_flexible',
            field=models.BooleanField(db_default=False, default=False, help_text='Its price is the least that buyers may pay, and they can choose to pay more.', verbose_name='pay what you want'),
        ),
        migrations.AlterField(
            model_name='production',
            name='text',
            field=models.TextField(blank=True, help_text='Markdown: *italic*, **bold**, # Heading, - list, [link](https://example.org).'),
        ),
        migrations.AddField(
            model_name='show',
            name='labels',
            field=models.ManyToManyField(blank=True, related_name='shows', to='venues.label'),
        ),
        migrations.CreateModel(
            name='PriceList',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=60)),
                ('currency', models.CharField(default='EUR', max_length=3, validators=[venues.money.validate_currency])),
                ('version', models.PositiveIntegerField(default=1, editable=False)),
                ('venue', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='price_lists', to='venues.venue')),
            ],
            options={
                'ordering': ['venue_id', 'id'],
                'default_permissions': ('change',),
            },
        ),
        migrations.CreateModel(
            name='ListPrice',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('amount_minor', models.PositiveBigIntegerField()),
                ('fee_minor', models.PositiveBigIntegerField(default=0)),
                ('ticket_type', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='list_prices', to='venues.tickettype')),
                ('zone', models.ForeignKey(on_delete=django.db.models.deletion.RESTRICT, related_name='list_prices', to='venues.zone')),
                ('price_list', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='prices', to='venues.pricelist')),
            ],
            options={
                'default_permissions': (),
            },
        ),
        migrations.AddField(
            model_name='show',
            name='price_list',
            field=models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='shows', to='venues.pricelist'),
        ),
        migrations.AddConstraint(
            model_name='show',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('group_percent', None), ('group_size', None)), models.Q(('group_percent__isnull', False), ('group_size__isnull', False)), _connector='OR'), name='group_discount_is_whole', violation_error_message='A group discount needs both a number of tickets and a percentage.'),
        ),
        migrations.AddConstraint(
            model_name='pricelist',
            constraint=models.UniqueConstraint(fields=('venue', 'name'), name='one_price_list_per_name', deferrable=models.Deferrable.DEFERRED),
        ),
        migrations.AddConstraint(
            model_name='listprice',
            constraint=models.UniqueConstraint(fields=('price_list', 'zone', 'ticket_type'), name='one_list_price_per_zone_and_type'),
        ),
        migrations.AddConstraint(
            model_name='listprice',
            constraint=models.CheckConstraint(condition=models.Q(('fee_minor__lte', models.F('amount_minor'))), name='fee_is_inside_the_list_price'),
        ),
    ]
