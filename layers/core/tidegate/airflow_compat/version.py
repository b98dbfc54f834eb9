"""The Airflow that Tidegate answers as. Providers choose their code paths by it."""

VERSION = "3.3.2"
SDK_VERSION = "1.3.2"
