"""The API. Only `routes` and what it imports load django-ninja, so a site without keys never does."""
