from ddplan.cli import main

main()
