from dyneff.cli import main

main()
