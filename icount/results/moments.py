"""Moments in the one spelling that is stored: ISO 8601 in UTC, which sorts as text."""

from datetime import datetime, timezone


def now() -> str:
    return _spelt(datetime.now(timezone.utc))


def in_utc(text: str | None, assumed: timezone | None = timezone.utc) -> str | None:
    """None where the moment is unknown, as it is for a time with no zone, given or `assumed`."""
    try:
        moment = datetime.fromisoformat((text or "").strip().replace("Z", "+00:00"))
        zone = moment.tzinfo or assumed
        return _spelt(moment.replace(tzinfo=zone)) if zone else None
    except (ValueError, OverflowError):
        return None


def _spelt(moment: datetime) -> str:
    return moment.astimezone(timezone.utc).isoformat(timespec="seconds")
