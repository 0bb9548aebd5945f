"""Each scan's volumes, measured once and then kept in a folder."""

import json

import softvox
from softvox.anatomy.engine.weights import weights_stamp


def measured(cache, name, scan):
    """The regions' volumes and the "ICV". `scan` is a path, or a function that makes an image."""
    path = cache / f"{name}_{weights_stamp()}.json"
    if not path.exists():
        result = softvox.segment_tissue(scan() if callable(scan) else scan, keep_failed=True)
        cache.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(result.region_volumes | {"ICV": result.volumes["ICV"]}))
    return json.loads(path.read_text())
