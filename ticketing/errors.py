class SiteError(Exception):
    """Something that the operator can put right. The message is shown as it stands."""
