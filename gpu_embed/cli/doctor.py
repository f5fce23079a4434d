"""`gpu-embed doctor`."""

import json

import typer

from gpu_embed.cli.app import AsJson, app, print_json
from gpu_embed.vectors.display import text_table


@app.command()
def doctor(as_json: AsJson = False) -> None:
    """List the devices and back ends, and check each one's numbers. The exit status is 1 if a check fails."""
    from gpu_embed.diagnostics.doctor import doctor as examine

    table = examine()
    if as_json:
        print_json({**table.attrs, "backends": json.loads(table.to_json(orient="records"))})
    else:
        print(", ".join(f"{name} {version}" for name, version in table.attrs["versions"].items()))
        for device, hardware in table.attrs["devices"].items():
            print(f"{device}: {hardware}")
        shown = table.assign(auto=table["auto"].map({True: "chosen", False: ""}))
        print("\n" + text_table(shown, floats=".0e"))
    if (table["status"] == "failed").any():
        raise typer.Exit(1)
