"""The entry of a Hugging Face Space. On your own machine, `tokviz` does the same and takes flags."""

from tokviz.cli.main import main

if __name__ == "__main__":
    main()
