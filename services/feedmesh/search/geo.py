"""Radius search: the engine matches a bounding box, and the matches are then filtered by great-circle distance."""

from math import asin, ceil, cos, degrees, floor, radians, sin, sqrt

from feedmesh.search.store.engine import AndClause, Clause, OrClause, RangeClause
from feedmesh.v1.search_pb2 import Circle

MICRODEGREES_PER_DEGREE = 1_000_000
_EARTH_RADIUS_METERS = 6_371_009


def build_bounding_box(circle: Circle) -> Clause:
    angle = circle.radius_meters / _EARTH_RADIUS_METERS
    south, north = circle.latitude - degrees(angle), circle.latitude + degrees(angle)
    latitude_range = _build_degree_range("latitude", south, north)
    if south <= -90 or north >= 90:
        return latitude_range
    half_width = degrees(asin(min(1, sin(angle) / cos(radians(circle.latitude)))))
    # A box that crosses the antimeridian needs a second longitude range, offset by 360 degrees.
    longitude_ranges = [
        _build_degree_range("longitude", center - half_width, center + half_width)
        for center in (circle.longitude - 360, circle.longitude, circle.longitude + 360)
        if abs(center) - half_width <= 180
    ]
    return AndClause([latitude_range, OrClause(longitude_ranges)])


def is_within_circle(circle: Circle, latitude: int, longitude: int) -> bool:
    """Returns whether the point at `latitude` and `longitude`, both in microdegrees, is within `circle`."""
    center_latitude, point_latitude = radians(circle.latitude), radians(latitude / MICRODEGREES_PER_DEGREE)
    longitude_delta = radians(longitude / MICRODEGREES_PER_DEGREE - circle.longitude)
    haversine = (
        sin((point_latitude - center_latitude) / 2) ** 2
        + cos(center_latitude) * cos(point_latitude) * sin(longitude_delta / 2) ** 2
    )
    return 2 * _EARTH_RADIUS_METERS * asin(min(1, sqrt(haversine))) <= circle.radius_meters


def _build_degree_range(field: str, min_degrees: float, max_degrees: float) -> RangeClause:
    return RangeClause(field, floor(min_degrees * MICRODEGREES_PER_DEGREE), ceil(max_degrees * MICRODEGREES_PER_DEGREE))
