from bayes_epi.cli import program

program()
