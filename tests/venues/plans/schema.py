"""What pretix's seating-plan.schema.json (version 0.0.1) accepts. It allows no key that it does not list.

A key that ends in "?" is optional.
"""

NUMBER = (int, float)
POINT = {"x": NUMBER, "y": NUMBER}
SEAT = {"seat_guid": str, "seat_number": str, "position": POINT, "category": str, "uuid?": str}
ROW = {"row_number": str, "seats": [SEAT], "row_label?": str, "seat_label?": str, "position?": POINT}
AREA = {
    **dict.fromkeys(("color?", "border_color?", "uuid?"), str),
    "shape?": {"polygon", "rectangle", "ellipse", "circle", "text"},
    "rotation?": NUMBER,
    "position?": POINT,
    "polygon?": {"points": [POINT]},
    "rectangle?": {"width": int, "height": int},
    "ellipse?": {"radius": POINT},
    "text?": {"text": str, "position": POINT, "size?": int},
}
PLAN = {
    "name": str,
    "size": {"width": int, "height": int},
    "categories": [{"name": str, "color?": str}],
    "zones": [{"name?": str, "position": POINT, "rows": [ROW], "areas?": [AREA]}],
}


def assert_fits(value, shape=PLAN):
    if isinstance(shape, dict):
        allowed = {key.rstrip("?"): inner for key, inner in shape.items()}
        assert {key for key in shape if not key.endswith("?")} <= value.keys() <= allowed.keys()
        for key, inner in value.items():
            assert_fits(inner, allowed[key])
    elif isinstance(shape, list):
        for item in value:
            assert_fits(item, *shape)
    else:
        assert value in shape if isinstance(shape, set) else isinstance(value, shape)
