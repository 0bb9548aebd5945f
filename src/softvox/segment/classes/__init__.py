"""Any number of unnamed classes in one or several channels, for `softvox fast`."""
