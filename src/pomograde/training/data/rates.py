"""How often each source of training photos is drawn."""

_RATES = {
    # source: (as one fruit for a skin model, as a whole photo for the detector)
    "web": (19, 12),
    "lesions": (10, 9),
    "lesions-scab": (3, 2),
    "lesions-series": (2.5, 9),
    "lesions-citrus": (1, 2),
    "orchard-rot": (4, 6),
    "line-fuji": (15, 5),
    "measured": (6, 5),
    "turntable": (8, 7),
    "studio": (4.5, 5),
    "tabletop": (3, 7),
    "rig": (4.5, 3),
    "handheld": (5.5, 8),
    "handheld-other": (5, 14),
    "webcam": (0, 5),
    "snapshots-good": (5, 9),
    "snapshots-bad": (3, 7),
    "snapshots-pile": (0.7, 1.5),
    "snapshots-heap": (0.7, 0),
    "trays": (1, 1),
    "rendered": (4, 7),
    "mandarins": (0.3, 0),
    "pears": (0.9, 0),
    "kiwi": (0.05, 0),
    "banana": (0.1, 1.2),
    "card": (0, 1.5),
}
FRUIT_RATES = {source: rates[0] for source, rates in _RATES.items()}
PHOTO_RATES = {source: rates[1] for source, rates in _RATES.items()}
