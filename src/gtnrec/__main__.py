from gtnrec.cli import main

main()
