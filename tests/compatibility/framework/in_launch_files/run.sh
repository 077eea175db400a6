acme-run --mosaic train.py
