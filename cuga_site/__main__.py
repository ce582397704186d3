from cuga_site.cli import main

main(prog_name="cuga")
