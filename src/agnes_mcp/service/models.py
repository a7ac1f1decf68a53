"""What the configured providers' models can do, and the pixels that a choice would give."""

from agnes_mcp import sizes
from agnes_mcp.providers.abilities import Abilities, abilities
from agnes_mcp.service import choosing
from agnes_mcp.service.context import Service
from agnes_mcp.service.records import Record

RATIOS = ("1:1", "4:3", "3:4", "3:2", "2:3", "16:9", "9:16", "21:9")


def catalog(service: Service) -> Record:
    providers = []
    for name, provider in service.settings().providers.items():
        able = abilities(provider.endpoint.kind, provider.endpoint.model)
        providers.append({"name": name, "models": choosing.models_of(provider), **_described(able)})
    return {"providers": providers}


def _described(able: Abilities) -> Record:
    pixels = {
        tier: {ratio: str(sizes.fit(sizes.Wish(tier, ratio), able.sizing).result) for ratio in RATIOS}
        for tier in sizes.TIERS
    }
    return {
        "max_references": able.references,
        "mask": able.mask,
        "transparent_background": able.backgrounds,
        "qualities": list(able.qualities),
        "seed": bool(able.seeds),
        "pixels": pixels,
    }
