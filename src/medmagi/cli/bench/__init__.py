import typer

from medmagi.cli.bench import analyse, fetch, run, table

command = typer.Typer()
command.command("fetch")(fetch.command)
command.command("run")(run.command)
command.command("table")(table.command)
command.command("score")(analyse.score)
command.command("compare")(analyse.compare)
command.command("advise")(analyse.advise)
