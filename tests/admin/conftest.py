import pytest
from django.contrib.auth.models import Group, Permission, User
from django.test import Client


@pytest.fixture
def staff_client(db):
    """Makes a signed-in member of staff who has only the named permissions."""

    def sign_in(*codenames):
        user = User.objects.create_user(f"staff{User.objects.count()}", is_staff=True)
        permissions = Permission.objects.filter(codename__in=codenames)
        assert len(permissions) == len(codenames)
        user.user_permissions.set(permissions)
        client = Client()
        client.force_login(user)
        return client

    return sign_in


@pytest.fixture
def role_client(db):
    """Makes a signed-in member of one of the ready-made groups."""

    def sign_in(group):
        user = User.objects.create_user(f"staff{User.objects.count()}", is_staff=True)
        user.groups.add(Group.objects.get(name=group))
        client = Client()
        client.force_login(user)
        return client

    return sign_in
