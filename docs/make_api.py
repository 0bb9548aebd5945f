"""Write api.md from the public docstrings: python docs/make_api.py"""

import inspect
import re
from pathlib import Path
from pkgutil import resolve_name

PAGE = Path(__file__).with_name("api.md")
PUBLIC = {
    "softvox": "segment_tissue measure_change segment_tumor InputError",
    "softvox.anatomy": "find_anatomy",
    "softvox.api.study": "segment_study",
    "softvox.api.study_group": "summarize_study",
    "softvox.api.fast": "fast",
    "softvox.api.recon_all": "recon_all",
    "softvox.api.cluster": "cluster_table",
    "softvox.api.compress": "compress_file decompress_file",
    "softvox.api.compress_many": "compress_files decompress_files",
    "softvox.api.recognize": "train predict group save_classifier load_classifier",
    "softvox.cluster": "FuzzyCMeans DMGAFuzzyCMeans KMeans FBACN NoiseCMeans PossibilisticCMeans LpCMeans "
    "EpsilonInsensitiveCMeans fit_fcm fit_prior_fcm fit_kmeans fit_fbacn memberships choose_k "
    "fuzzy_silhouette xie_beni partition_coefficient cmeans cmeans_predict",
    "softvox.cluster.seeding": "search_centers",
    "softvox.optimize": "minimize SGA MPGA DMGA PSO GSA",
    "softvox.codec": "compress decompress",
    "softvox.io.svx": "load_svx_image",
    "softvox.recognize": "KMeansCNNClassifier",
    "softvox.threads": "thread_limit",
}


def call(name, thing):
    """The signature, without annotations."""
    signature = inspect.signature(thing)
    parameters = [
        parameter.replace(
            annotation=parameter.empty,
            default=... if inspect.isfunction(parameter.default) else parameter.default,
        )
        for parameter in signature.parameters.values()
    ]
    return f"{name}{inspect.Signature(parameters)}".replace("Ellipsis", "...")


def bullets(section):
    entries = (" ".join(entry.split()).partition(" : ") for entry in re.split(r"\n(?! )", section.strip()))
    return "\n".join(f"- `{names}`" + (f": {text}" if text else "") for names, _, text in entries)


def entry(module, name):
    thing = resolve_name(f"{module}:{name}")
    summary, *rest = re.split(r"\n\n(\w+)\n-{3,}\n", inspect.getdoc(thing))
    sections = dict(zip(rest[::2], rest[1::2], strict=True))
    parts = [f"### {name}", f"`{call(name, thing)}`", summary, bullets(sections["Parameters"])]
    if "Attributes" in sections:
        parts += ["After fitting:", bullets(sections["Attributes"])]
    return "\n\n".join([*parts, f"```pycon\n{sections['Examples']}\n```"])


def page():
    parts = [
        "# Python API",
        "Made from the docstrings by `python docs/make_api.py`. Import each name from the module above it.",
    ]
    for module, names in PUBLIC.items():
        parts += [f"## `{module}`", *(entry(module, name) for name in names.split())]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
