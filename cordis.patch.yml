- insert:
    - id: medic
      name: dsh-medic
