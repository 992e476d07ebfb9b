import pytest
from django.contrib.auth.models import Group, Permission, User
from django.core.management.sql import emit_post_migrate_signal

from bookings.admin.pages import url_of
from bookings.roles import ROLES
from tests.admin.forms import submit
from tests.helpers import fresh

pytestmark = pytest.mark.django_db

PASSWORD = {"password1": "a long pass phrase", "password2": "a long pass phrase"}


def permissions_of(name):
    rows = Permission.objects.filter(group__name=name).values_list("content_type__app_label", "codename")
    return {".".join(row) for row in rows}


def test_the_groups_are_there_after_migrating_and_keep_what_was_added():
    assert {name: permissions_of(name) for name in ROLES} == ROLES
    Group.objects.get(name="Door").permissions.add(Permission.objects.get(codename="view_show"))
    Group.objects.get(name="Manager").delete()
    emit_post_migrate_signal(verbosity=0, interactive=False, db="default")
    assert permissions_of("Door") == {"bookings.change_ticket", "venues.view_show"}
    assert permissions_of("Manager") == ROLES["Manager"]


def test_a_manager_adds_staff_but_gives_no_more_than_they_have(role_client):
    manager, door = role_client("Manager"), Group.objects.get(name="Door")
    beyond = Permission.objects.get(codename="change_group")
    owners = Group.objects.create(name="Owners")
    owners.permissions.add(beyond)

    submit(
        manager, "/admin/auth/user/add/", username="usher", groups=[door.id], is_superuser="on", **PASSWORD
    )
    usher = User.objects.get(username="usher")
    submit(manager, usher, groups=[door.id], first_name="Jo", is_superuser="on", user_permissions=[beyond.id])
    submit(manager, usher, groups=[owners.id])
    usher = fresh(usher)
    assert (usher.first_name, usher.is_staff, usher.is_superuser) == ("Jo", True, False)
    assert usher.get_all_permissions() == {"bookings.change_ticket"}


def test_a_manager_cannot_set_the_password_of_an_account_that_has_more(role_client, admin_user):
    manager, beyond = role_client("Manager"), Permission.objects.get(codename="change_group")
    direct, by_group, plain = (User.objects.create_user(name, password="old") for name in "abc")
    direct.user_permissions.add(beyond)
    by_group.groups.create(name="Owners").permissions.add(beyond)
    users = (admin_user, direct, by_group, plain)
    for user in users:
        manager.post(url_of(user).replace("change", "password"), PASSWORD)
    assert [fresh(user).check_password(PASSWORD["password1"]) for user in users] == [
        False,
        False,
        False,
        True,
    ]
