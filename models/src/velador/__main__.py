from velador.cli.main import main

main(prog_name="velador")
