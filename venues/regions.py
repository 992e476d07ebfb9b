"""Regions that read one of our languages, but tell the time by a twelve-hour clock.

A buyer from one has a language code with a region in it, such as "en-us". It changes how times are written,
and nothing else. Pages are drawn once per code, so regions that write alike share one.
"""

# From CLDR's time and date formats.
_REGIONS = {
    "en-us": "us as ca gu mh mp ph pr um vi",
    "en-au": (
        "au ae ag bb bm bs cy dm er fj fm gd gh gm gy hk in jm ki kn ky lc lr ls mo mw my na nz pg pk pw sb "
        "sd sg sl ss sz tc to tt vc vg vu ws"
    ),
    "es-us": "us 419 bo co cr cu do ec gt hn mx ni pa pe ph pr sv ve",
}
TWELVE_HOUR_CODES = frozenset(_REGIONS)
_CODE_OF_TAG = {
    f"{code[:2]}-{region}": code for code, regions in _REGIONS.items() for region in regions.split()
}


def with_region(language: str, tag: str) -> str:
    """The code for a reader of `language` whose browser sent `tag`, such as "en-ca"."""
    code = _CODE_OF_TAG.get(tag, language)
    return code if without_region(code) == language else language


def without_region(code: str) -> str:
    """The language as SITE_LANGUAGES lists it."""
    return code[:2] if code in TWELVE_HOUR_CODES else code
