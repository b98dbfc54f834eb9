"""The base of providers' secrets backends, which a task may make and ask by itself."""

from tidegate.sdk.secrets.connections import Connection


class BaseSecretsBackend:
    @staticmethod
    def build_path(path_prefix: str, secret_id: str, sep: str = "/") -> str:
        return f"{path_prefix}{sep}{secret_id}"

    def get_conn_value(self, conn_id: str) -> str | None:
        raise NotImplementedError(f"{type(self).__name__} holds no connections.")

    def get_variable(self, key: str) -> str | None:
        raise NotImplementedError(f"{type(self).__name__} holds no variables.")

    def get_config(self, key: str) -> str | None:
        return None

    def deserialize_connection(self, conn_id: str, value: str) -> Connection:
        return Connection.parse(value, conn_id)

    def get_connection(self, conn_id: str, team_name: str | None = None) -> Connection | None:
        value = self.get_conn_value(conn_id=conn_id)
        return self.deserialize_connection(conn_id, value) if value else None
