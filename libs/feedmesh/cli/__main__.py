from feedmesh.cli.main import main

main(prog_name="feedmesh")
