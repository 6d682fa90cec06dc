"""Settings, from `EVENLINK_*` variables. `docs/operating.md` describes each."""

from pathlib import Path

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="EVENLINK_", env_ignore_empty=True, hide_input_in_errors=True
    )

    data_dir: Path = Path("evenlink-data")
    admin_key: SecretStr | None = None
    database_url: str | None = Field(
        None, pattern=r"^(postgres(ql)?|sqlite)(\+\w+)?://", repr=False
    )
    database_timeout_seconds: PositiveFloat = 10
    database_connections: int = Field(20, ge=4)
    redis_url: str | None = Field(None, pattern=r"^(rediss?|unix)://", repr=False)
    storage_url: str | None = Field(None, pattern=r"^(s3|file)://")
    threads: PositiveInt | None = None
    max_upload_bytes: PositiveInt = 2 * 2**30
    max_body_bytes: PositiveInt = 64 * 2**20
    max_queued_jobs: PositiveInt = 100
    max_export_rows: PositiveInt = 10**9
    export_keep_seconds: PositiveFloat = 7 * 86_400
    max_cached_graphs: PositiveInt = 16
    idle_graph_seconds: PositiveFloat = 3600
    max_cached_models: int = Field(3, ge=2)
    job_lease_seconds: PositiveFloat = 30
    webhook_hosts: str = ""
    ray_address: str | None = None

    def embedded(self, name: str) -> Path:
        """A place in the data folder, which only its owner may enter."""
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self.data_dir.resolve() / name
