# Raw frames, packed for the console or the flash.
