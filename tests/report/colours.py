"""The colours of the plots stay apart for colour-blind readers, in both themes."""

import itertools
import math
import os
import re
import sys
from pathlib import Path

sys.path.insert(0, os.path.join(os.environ["SOURCE_DIR"], "tests", "import"))
from harness import check, finish  # noqa: E402

# On linear RGB, from Machado, Oliveira and Fernandes (2009), at full severity.
VISIONS = {
    "usual vision": [(1, 0, 0), (0, 1, 0), (0, 0, 1)],
    "protanopia": [(0.152, 1.053, -0.205), (0.115, 0.786, 0.099), (-0.004, -0.048, 1.052)],
    "deuteranopia": [(0.367, 0.861, -0.228), (0.280, 0.673, 0.047), (-0.012, 0.043, 0.969)],
    "tritanopia": [(1.256, -0.077, -0.179), (-0.078, 0.931, 0.148), (0.005, 0.691, 0.304)],
}
TO_XYZ = [(0.434, 0.376, 0.190), (0.213, 0.715, 0.072), (0.018, 0.109, 0.873)]  # white is 1, 1, 1
LEAST_DISTANCE = 15  # in CIELAB, where about 2 is just noticeable
GROUPS = {
    "runs": [f"colour-{number}" for number in range(1, 9)],
    "blocks": ["live", "pending", "pinned", "cache", "other_streams", "private_pools"],
}


def transform(matrix, colour):
    return [min(max(sum(a * b for a, b in zip(row, colour)), 0), 1) for row in matrix]


def as_seen(hexadecimal, vision):
    encoded = [byte / 255 for byte in bytes.fromhex(hexadecimal)]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in encoded]
    xyz = transform(TO_XYZ, transform(vision, linear))
    x, y, z = (c ** (1 / 3) if c > 0.008856 else 7.787 * c + 16 / 116 for c in xyz)
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


def colours_in(style):
    return dict(re.findall(r"^ *\.([\w-]+) \{ color: #(\w{6})", style, re.MULTILINE))


def confusable(colours, names):
    return [
        (name, a, b)
        for name, vision in VISIONS.items()
        for a, b in itertools.combinations(names, 2)
        if math.dist(as_seen(colours[a], vision), as_seen(colours[b], vision)) < LEAST_DISTANCE
    ]


sheet = Path(os.environ["SOURCE_DIR"], "src/report/page/assets/plots.css").read_text("utf-8")
themes = {"light": colours_in(sheet.partition("@media")[0]), "dark": colours_in(sheet)}
for theme, group in itertools.product(themes, GROUPS):
    check(f"{theme} {group} can be told apart", confusable(themes[theme], GROUPS[group]), [])

sheet = Path(os.environ["SOURCE_DIR"], "src/report/page/assets/live-memory.css").read_text("utf-8")
roles = [name for name in colours_in(sheet) if name.startswith("role-")]
check("11 roles can be told apart", (len(roles), confusable(colours_in(sheet), roles)), (11, []))
finish()
