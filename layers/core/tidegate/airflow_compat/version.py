"""The Airflow that Tidegate answers as. Providers choose their code paths by it."""

VERSION = "3.3.2"
SDK_VERSION = "1.3.2"
# What a team's own files are told, in a project for Airflow 2.
AIRFLOW2_VERSION = "2.11.2"
