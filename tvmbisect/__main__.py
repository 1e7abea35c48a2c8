from tvmbisect.cli import app

app(prog_name="tvmbisect")
