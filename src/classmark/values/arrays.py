from classmark.values.bundle import Bundle as Bundle
