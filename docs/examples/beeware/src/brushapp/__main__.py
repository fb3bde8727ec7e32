from brushapp.app import main

main().main_loop()
