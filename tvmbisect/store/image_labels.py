"""The labels that say where an image comes from. An image that is built on it inherits them."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Self
from urllib.parse import quote, unquote

FINISHED = "tvmbisect.finished"
"""Set to a layer's tag by the last step of its build."""


@dataclass(frozen=True)
class Origin:
    cache: str
    """The folder of the cache whose run made the layer."""
    tag: str
    parent: str
    """The tag or ID that the layer is built on."""

    @classmethod
    def of(cls, labels: Mapping[str, str] | None) -> Self:
        found = ((labels or {}).get(f"tvmbisect.{field.name}", "") for field in fields(cls))
        return cls(*map(unquote, found))

    def added_to(self, dockerfile: str) -> str:
        """As the first step, so that what a failed or stopped build leaves has them too."""
        labels = (f'tvmbisect.{key}="{quote(text, "/:")}"' for key, text in asdict(self).items())
        return re.sub(r"(?m)^FROM .*", rf"\g<0>\nLABEL {' '.join(labels)}", dockerfile)
