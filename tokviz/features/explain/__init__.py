"""Why a text was cut where it was."""
