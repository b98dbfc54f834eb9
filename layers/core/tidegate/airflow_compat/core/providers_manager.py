"""The installed providers, in the shape that they ask about one another."""

from typing import NamedTuple

from tidegate.sdk import providers


class HookInfo(NamedTuple):
    hook_class_name: str
    package_name: str
    hook_name: str
    connection_type: str

    @property
    def connection_id_attribute_name(self) -> str:
        return str(providers.hook_class(self.connection_type).conn_name_attr)


class DialectInfo(NamedTuple):
    name: str
    dialect_class_name: str
    provider_name: str


class ProvidersManager:
    @property
    def providers(self) -> dict[str, providers.ProviderInfo]:
        return providers.installed_providers()

    @property
    def hooks(self) -> dict[str, HookInfo]:
        return {
            kind: HookInfo(offer["hook-class-name"], package, offer.get("hook-name", kind), kind)
            for package, offer in providers.offers("connection-types")
            if (kind := offer["connection-type"])
        }

    @property
    def dialects(self) -> dict[str, DialectInfo]:
        return {
            kind: DialectInfo(kind, offer["dialect-class-name"], package)
            for package, offer in providers.offers("dialects")
            if (kind := offer["dialect-type"])
        }

    @property
    def filesystem_module_names(self) -> list[str]:
        return sorted(module for _, module in providers.offers("filesystems"))

    @property
    def queue_class_names(self) -> list[str]:
        return sorted(path for _, path in providers.offers("queues"))

    def initialize_providers_queues(self) -> None:
        """Each list is read when it is asked for."""
