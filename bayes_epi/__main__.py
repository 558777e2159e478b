import sys

from bayes_epi.cli import main

sys.exit(main())
